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
endif()

add_custom_target(programs DEPENDS agent tidemark-service tidemark-gateway)
install(TARGETS agent)
