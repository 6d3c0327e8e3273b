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

# Tests run side by side, but for those of these groups. Each list is a filter of GoogleTest's.
#
# idle:  they judge what waits for a CPU, how fast something grows, or shared memory that any process
#        of the host may free. They run one at a time, when nothing else does.
# heavy: they keep the CPUs or the kernel's tables busy, and hold the lock `cpus`.
# cron:  they start a cron, or watch for one, which eBPF sees anywhere on the host.
# full:  they need a slow peer, and only `scripts/test --full` runs them.
set(idle_system Accuracy*:Sampling*:Outsider*:Workers.*:HostRecord.*)
set(idle_daemon LiveWorkers.*)
set(idle_dag Learning.*)
set(idle_jobserver Build.*)
set(heavy_daemon Durability.HundredsOfKills*:Users.OneUserCannotFill*)
set(heavy_bridges Quartz.*)
set(cron_system SharedSourceAndCron.*)
set(cron_bridges HostCron.*)
set(full_pools *.HTCondor*)
set(properties_idle LABELS idle RUN_SERIAL ON)
set(properties_heavy RESOURCE_LOCK cpus)
set(properties_cron RESOURCE_LOCK cron COST 100) # One waits for the next minute.
set(properties_full LABELS full)

function(discover_tests name filter)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 120 TEST_FILTER ${filter} PROPERTIES TIMEOUT 300 ${ARGN})
endfunction()

function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
  if(TIDEMARK_SANITIZE STREQUAL thread)
    return() # The folder `threads` chooses among them.
  endif()
  set(the_rest *-Guest*)
  foreach(group idle heavy cron full)
    if(DEFINED ${group}_${name})
      discover_tests(${name} ${${group}_${name}} ${properties_${group}})
      string(APPEND the_rest :${${group}_${name}})
    endif()
  endforeach()
  discover_tests(${name} ${the_rest})
endfunction()

add_test_program(unit tidemark_daemon_app tidemark_exec_shim tidemark_gateway_mcp tidemark_gateway_notify
                 tidemark_gateway_statsd tidemark_ui_text tidemark_ui_web ${RAPIDCHECK})
add_test_program(system tidemark_exec)
add_dependencies(system_tests agent workload)

add_test_program(scheduler tidemark_scheduler ${RAPIDCHECK})
add_dependencies(scheduler_tests programs)
add_executable(library_bench bench/library.cpp)
target_link_libraries(library_bench PRIVATE tidemark_scheduler)

add_test_program(pools tidemark_exec)
add_dependencies(pools_tests programs)
target_compile_definitions(pools_tests PRIVATE
  TIDEMARK_POOL_SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/pools" TIDEMARK_BUILD="${PROJECT_BINARY_DIR}")

add_test_program(slurm)
add_dependencies(slurm_tests programs)
target_compile_definitions(slurm_tests PRIVATE
  TIDEMARK_WITH_SLURM="${CMAKE_CURRENT_SOURCE_DIR}/pools/with-slurm")

add_test_program(dag tidemark_dag_local tidemark_dag_slurm tidemark_dag_view ${RAPIDCHECK})
add_dependencies(dag_tests programs workload)

add_test_program(jobserver tidemark_exec_jobserver ${RAPIDCHECK})
add_dependencies(jobserver_tests programs workload)
target_compile_definitions(jobserver_tests PRIVATE
  TIDEMARK_FETCH_TOOL="${CMAKE_CURRENT_SOURCE_DIR}/jobserver/fetch-tool" TIDEMARK_BUILD="${PROJECT_BINARY_DIR}")

find_package(OpenSSL REQUIRED)
add_test_program(gateway OpenSSL::SSL)
add_dependencies(gateway_tests tidemark-gateway)
target_compile_definitions(gateway_tests PRIVATE
  TIDEMARK_GATEWAY="$<TARGET_FILE:tidemark-gateway>" TIDEMARK_BUILD="${PROJECT_BINARY_DIR}"
  TIDEMARK_MCP_CLIENT="${CMAKE_CURRENT_SOURCE_DIR}/mcp/run")

add_test_program(daemon tidemark_exec tidemark_protocol)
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
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  target_link_options(system_tests PRIVATE -static) # It also runs in the guests.
  # A guest takes one CPU for minutes, so it starts first. Only Debian 12's own kernel is not `full`.
  foreach(kernel 5.10 6.1 6.12)
    foreach(boot usual thp no-memcg cgroup-v1)
      set(guest vm.${kernel}.${boot})
      if(guest STREQUAL vm.6.12.cgroup-v1)
        continue() # Debian builds this kernel without v1's memory controller.
      endif()
      add_test(NAME ${guest} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/vm/run ${PROJECT_BINARY_DIR} ${kernel} ${boot})
      set_tests_properties(${guest} PROPERTIES TIMEOUT 1800 SKIP_RETURN_CODE 77 COST 1000)
      if(NOT guest STREQUAL vm.6.1.usual)
        set_tests_properties(${guest} PROPERTIES LABELS full RESOURCE_LOCK more_guests)
      endif()
    endforeach()
  endforeach()
  add_test(NAME library COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scheduler/installed ${PROJECT_BINARY_DIR})
  foreach(check package manual arm64)
    add_test(NAME packaging.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/${check} ${PROJECT_BINARY_DIR})
  endforeach()
  add_test(NAME released COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/released/run $<TARGET_FILE:agent>)
  add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/run ${PROJECT_BINARY_DIR})
  set_tests_properties(released docs packaging.package packaging.manual PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
  set_tests_properties(docs library packaging.package PROPERTIES RESOURCE_LOCK install_manifest)
  add_test(NAME web COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/web/run ${PROJECT_BINARY_DIR} node all.js)
  set_tests_properties(web PROPERTIES TIMEOUT 900 RESOURCE_LOCK cpus COST 100)
endif()
