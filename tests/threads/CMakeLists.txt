# What runs under ThreadSanitizer: the tests that reach code with threads.
set(scheduler Executor.* AsyncExecution.* ResourcePool.*)
set(gateway Reporter.*)
# The sanitizer turns vfork into fork, which loses the reason why a command did not start.
set(dag DagRunning.*-*Surroundings)
set(daemon Api.* DaemonDags.* Durability.AFullDisk* Jobs.* Metrics.Resources* Top.Lists* Users.GetExact* Watched.*)
set(pools Ingest.*)

# Where every user may write. A pid follows.
string(MD5 this_build ${PROJECT_BINARY_DIR})
set(reports /var/tmp/tidemark-race-${this_build})
add_library(report_to_file OBJECT report_to_file.cpp)
target_compile_definitions(report_to_file PRIVATE TIDEMARK_RACE_REPORTS="${reports}")
foreach(program agent tidemark-gateway tidemark-pools tidemark-service tidemark-top)
  target_link_libraries(${program} PRIVATE report_to_file)
endforeach()

add_custom_target(threaded)
foreach(name scheduler gateway dag daemon pools)
  add_dependencies(threaded ${name}_tests)
  foreach(filter ${${name}})
    add_test(NAME ${name}.${filter}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${reports} $<TARGET_FILE:${name}_tests> --gtest_filter=${filter})
    set_tests_properties(${name}.${filter} PROPERTIES TIMEOUT 600 RUN_SERIAL ON
                         FAIL_REGULAR_EXPRESSION "Running 0 tests")
  endforeach()
endforeach()
