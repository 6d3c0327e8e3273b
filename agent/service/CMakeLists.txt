file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tidemark-service ${sources})
target_link_libraries(tidemark-service PRIVATE
  tidemark_cli
  tidemark_daemon
  tidemark_watching
  tidemark_bridge
  tidemark_host_cron
  tidemark_live_workers
  tidemark_daemon_pool
  tidemark_dag
  tidemark_fleet
  tidemark_dag_documents
  tidemark_sign_in
)
install(TARGETS tidemark-service DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)
