find_package(prometheus-cpp REQUIRED)
add_folder_library(tidemark_daemon PUBLIC tidemark_base tidemark_config tidemark_daemon_jobs
  tidemark_daemon_watchdog tidemark_exec tidemark_measure_tree tidemark_protocol
  prometheus-cpp::core)
install(FILES share/alerts.yaml share/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark)
add_subfolders()
