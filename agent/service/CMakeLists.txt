add_folder_library(tidemark_service EXCEPT main.cpp)
target_link_libraries(tidemark_service PUBLIC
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

add_executable(tidemark-service main.cpp)
target_link_libraries(tidemark-service PRIVATE tidemark_service)
install(TARGETS tidemark-service DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)
