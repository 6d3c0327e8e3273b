add_executable(agent arguments.cpp attach.cpp doctor.cpp jobs.cpp main.cpp output.cpp run.cpp time.cpp)
target_compile_definitions(agent PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(agent PRIVATE tidemark_client tidemark_config_text CLI11::CLI11)
if(NOT TIDEMARK_SANITIZE)
  # It starts several times faster so, and runs when copied alone to another host.
  target_link_options(agent PRIVATE -static-pie)
endif()
install(TARGETS agent)
add_custom_target(programs DEPENDS agent)
