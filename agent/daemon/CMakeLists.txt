find_package(Boost 1.81 REQUIRED)
find_package(prometheus-cpp REQUIRED)
add_library(tidemark_daemon STATIC
  archive.cpp daemon.cpp event_loop.cpp gateway.cpp jobs.cpp measuring.cpp metrics.cpp peer.cpp
  queries.cpp reporting.cpp runs.cpp server.cpp spool.cpp state_folder.cpp)
target_compile_definitions(tidemark_daemon PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tidemark_daemon PUBLIC tidemark_config
                      PRIVATE tidemark_client tidemark_ledger Boost::headers prometheus-cpp::core)

install(FILES share/tidemark.service DESTINATION lib/systemd/system)
install(FILES ../config/example.yaml share/alerts.yaml share/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark)
