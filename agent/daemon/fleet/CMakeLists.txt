add_folder_library(tidemark_fleet)
target_link_libraries(tidemark_fleet PUBLIC tidemark_daemon tidemark_node tidemark_pools
                      PRIVATE prometheus-cpp::core)
