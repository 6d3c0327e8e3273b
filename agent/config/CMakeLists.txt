find_package(yaml-cpp REQUIRED)

# What the static program needs too.
set(text_sources env_file.cpp job_name.cpp lines.cpp report_target.cpp)
add_library(tidemark_config_text STATIC ${text_sources})
target_link_libraries(tidemark_config_text PUBLIC tidemark_base)

add_folder_library(tidemark_config EXCEPT ${text_sources})
target_link_libraries(tidemark_config PUBLIC tidemark_config_text tidemark_scheduler
                      PRIVATE tidemark_accounting nlohmann_json::nlohmann_json yaml-cpp)
