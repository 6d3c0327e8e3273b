add_library(tidemark_client STATIC
  channel.cpp daemon_link.cpp measurement.cpp output_capture.cpp progress.cpp remote_tree.cpp shim.cpp wire.cpp)
target_link_libraries(tidemark_client PUBLIC tidemark_process tidemark_report PRIVATE tidemark_config_text)
