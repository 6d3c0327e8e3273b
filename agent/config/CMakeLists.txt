find_package(yaml-cpp REQUIRED)

# What the static program needs too.
add_library(tidemark_config_text STATIC env_file.cpp job_name.cpp lines.cpp)
target_link_libraries(tidemark_config_text PUBLIC tidemark_base)

add_library(tidemark_config STATIC config.cpp crontab.cpp crontab_syntax.cpp fields.cpp
            job_section.cpp report_section.cpp sources.cpp values.cpp web_section.cpp yaml.cpp)
target_link_libraries(tidemark_config PUBLIC tidemark_config_text tidemark_scheduler PRIVATE yaml-cpp)
