# What the other programs share with `agent`.
set(shared answers.cpp help.cpp options.cpp output.cpp)
add_library(tidemark_cli STATIC ${shared})
target_link_libraries(tidemark_cli PUBLIC tidemark_client tidemark_web CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${shared})
add_executable(agent ${sources})
target_compile_definitions(agent PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(agent PRIVATE tidemark_cli tidemark_config_text tidemark_jobserver)
if(NOT TIDEMARK_SANITIZE)
  # It starts several times faster so, and runs when copied alone to another host.
  target_link_options(agent PRIVATE -static-pie)
  # A linker's scattered writes leave the file cached in single pages. A copy, like an installed
  # program, is cached in large folios, and each start maps and unmaps those much more quickly.
  add_custom_command(TARGET agent POST_BUILD COMMAND cp $<TARGET_FILE:agent> agent.copy
                                             COMMAND mv agent.copy $<TARGET_FILE:agent>)
endif()

add_custom_target(programs DEPENDS agent tidemark-service tidemark-gateway)
install(TARGETS agent)
