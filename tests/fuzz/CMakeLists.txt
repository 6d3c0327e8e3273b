# Every build has the target, for the linter. Only one with TIDEMARK_FUZZ makes it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzzer ${sources})
target_include_directories(fuzzer PRIVATE ..)
target_link_libraries(fuzzer PRIVATE tidemark_daemon_app tidemark_ui_text)
if(NOT TIDEMARK_FUZZ)
  set_target_properties(fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
add_dependencies(fuzzer agent tidemark-gateway)

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/seeds seeds/*)
foreach(target ${targets})
  add_test(NAME fuzz.${target}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${target} -seed=1 -runs=500)
  set_tests_properties(fuzz.${target} PROPERTIES TIMEOUT 300)
endforeach()
