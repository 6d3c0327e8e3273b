add_library(tidemark_cli STATIC output.cpp)
target_link_libraries(tidemark_cli PUBLIC tidemark_client CLI11::CLI11)

add_executable(agent arguments.cpp attach.cpp doctor.cpp jobs.cpp main.cpp run.cpp time.cpp)
target_compile_definitions(agent PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(agent PRIVATE tidemark_cli tidemark_config_text)
if(NOT TIDEMARK_SANITIZE)
  # It starts several times faster so, and runs when copied alone to another host.
  target_link_options(agent PRIVATE -static-pie)
endif()

add_executable(tidemark-service schedule_commands.cpp service.cpp)
target_link_libraries(tidemark-service PRIVATE tidemark_cli tidemark_daemon)

add_custom_target(programs DEPENDS agent tidemark-service tidemark-gateway)
install(TARGETS agent)
install(TARGETS tidemark-service DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)
