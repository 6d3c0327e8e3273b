find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(workload)
add_subdirectory(fuzz)

add_library(test_support STATIC support/scratch.cpp support/shell.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC tidemark_base GTest::gmock_main nlohmann_json::nlohmann_json)
# Tests are built to be read and to compile quickly.
target_compile_options(test_support PUBLIC -O0 -Wno-dangling-else)

if(TIDEMARK_SANITIZE)
  target_compile_definitions(test_support PUBLIC TIDEMARK_SANITIZED)
endif()

# These suites judge what waits for a CPU, or how fast something grows, and need an idle machine.
set(alone_system *)
set(alone_daemon LiveWorkers.*:Top.*)
set(alone_dag Learning.*)
set(alone_jobserver Build.*)

# Those of `filter`, but for those of `except`.
function(discover_tests name filter except)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 120 TEST_FILTER ${filter}-Guest*:${except} PROPERTIES TIMEOUT 300 ${ARGN})
endfunction()

function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
  if(TIDEMARK_SANITIZE STREQUAL thread)
    return() # The folder `threads` chooses among them.
  endif()
  if(name STREQUAL unit)
    discover_tests(${name} * "")
  else()
    discover_tests(${name} * "${alone_${name}}" RUN_SERIAL ON)
  endif()
  if(DEFINED alone_${name})
    discover_tests(${name} ${alone_${name}} "" RUN_SERIAL ON LABELS alone)
  endif()
endfunction()

add_test_program(unit tidemark_alerts tidemark_api tidemark_daemon tidemark_fleet tidemark_live_workers ${RAPIDCHECK})
add_test_program(system tidemark_process)
add_dependencies(system_tests agent workload)

add_test_program(scheduler tidemark_scheduler ${RAPIDCHECK})
add_dependencies(scheduler_tests programs)
add_executable(library_bench bench/library.cpp)
target_link_libraries(library_bench PRIVATE tidemark_scheduler)

add_test_program(pools tidemark_process)
add_dependencies(pools_tests programs)
target_compile_definitions(pools_tests PRIVATE
  TIDEMARK_POOL_SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/pools" TIDEMARK_BUILD="${PROJECT_BINARY_DIR}")

add_test_program(slurm)
add_dependencies(slurm_tests programs)
target_compile_definitions(slurm_tests PRIVATE
  TIDEMARK_WITH_SLURM="${CMAKE_CURRENT_SOURCE_DIR}/pools/with-slurm")

add_test_program(dag tidemark_dag ${RAPIDCHECK})
add_dependencies(dag_tests programs workload)

add_test_program(jobserver tidemark_jobserver ${RAPIDCHECK})
add_dependencies(jobserver_tests programs workload)
target_compile_definitions(jobserver_tests PRIVATE
  TIDEMARK_FETCH_NINJA="${CMAKE_CURRENT_SOURCE_DIR}/jobserver/fetch-ninja" TIDEMARK_BUILD="${PROJECT_BINARY_DIR}")

find_package(OpenSSL REQUIRED)
add_test_program(gateway OpenSSL::SSL)
add_dependencies(gateway_tests tidemark-gateway)
target_compile_definitions(gateway_tests PRIVATE
  TIDEMARK_GATEWAY="$<TARGET_FILE:tidemark-gateway>" TIDEMARK_BUILD="${PROJECT_BINARY_DIR}"
  TIDEMARK_MCP_CLIENT="${CMAKE_CURRENT_SOURCE_DIR}/mcp/run")

add_test_program(daemon tidemark_client)
add_dependencies(daemon_tests programs workload)
target_compile_definitions(daemon_tests PRIVATE TIDEMARK_SOURCE="${PROJECT_SOURCE_DIR}")

add_test_program(bridges)
target_sources(bridges_tests PRIVATE daemon/fixture.cpp)
add_dependencies(bridges_tests programs workload)
if(TARGET tidemark-quartz)
  add_subdirectory(bridges/quartz)
  add_dependencies(bridges_tests quartz_app)
  set(class_path "${PROJECT_BINARY_DIR}/java/quartz_app.jar:${PROJECT_BINARY_DIR}/java/tidemark-quartz.jar:${QUARTZ_JAR}:${GSON_JAR}")
endif()
target_compile_definitions(bridges_tests PRIVATE TIDEMARK_QUARTZ_CLASS_PATH="${class_path}")

if(TIDEMARK_SANITIZE STREQUAL thread)
  add_subdirectory(threads)
elseif(NOT TIDEMARK_SANITIZE)
  target_link_options(system_tests PRIVATE -static) # It also runs in the guests.
  # Each guest takes one CPU, so two can run at once.
  foreach(kernel 5.10 6.1 6.12)
    add_test(NAME vm.${kernel} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/vm/run ${PROJECT_BINARY_DIR} ${kernel})
    set_tests_properties(vm.${kernel} PROPERTIES TIMEOUT 1800 SKIP_RETURN_CODE 77)
  endforeach()
  add_test(NAME library COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scheduler/installed ${PROJECT_BINARY_DIR})
  foreach(check package manual arm64)
    add_test(NAME packaging.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/${check} ${PROJECT_BINARY_DIR})
  endforeach()
  add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/run ${PROJECT_BINARY_DIR})
  set_tests_properties(docs packaging.package packaging.manual PROPERTIES TIMEOUT 300 RUN_SERIAL ON SKIP_RETURN_CODE 77)
  add_test(NAME web COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/web/run ${PROJECT_BINARY_DIR} node all.js)
  set_tests_properties(web PROPERTIES TIMEOUT 900 RUN_SERIAL ON LABELS alone)
endif()
