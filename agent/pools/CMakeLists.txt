find_package(Threads REQUIRED)
add_folder_library(tidemark_pools)
target_link_libraries(tidemark_pools PUBLIC tidemark_client PRIVATE tidemark_config_text Threads::Threads)
add_subfolders()
