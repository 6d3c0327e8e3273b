find_package(Boost 1.81 REQUIRED)
find_package(prometheus-cpp REQUIRED)
add_folder_library(tidemark_daemon)
target_compile_definitions(tidemark_daemon PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tidemark_daemon PUBLIC tidemark_client tidemark_config tidemark_watchdog
                      PRIVATE Boost::headers prometheus-cpp::core)
add_subfolders()

install(FILES ../config/example.yaml share/alerts.yaml share/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark)
