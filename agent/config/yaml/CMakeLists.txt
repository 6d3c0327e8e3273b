find_package(yaml-cpp REQUIRED)
add_folder_library(tidemark_config_yaml PUBLIC tidemark_config_text PRIVATE yaml-cpp)
