find_package(prometheus-cpp REQUIRED)
add_folder_library(tidemark_daemon PUBLIC tidemark_daemon_watchdog prometheus-cpp::core)
install(FILES share/alerts.yaml share/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark)
add_subfolders()
