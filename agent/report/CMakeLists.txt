add_library(tidemark_report STATIC
  json.cpp process_tree.cpp snakemake.cpp summary.cpp time_format.cpp trace.cpp)
target_link_libraries(tidemark_report PUBLIC tidemark_base nlohmann_json::nlohmann_json)
