# wire.cpp is first, since it must specialise templates before the others use them.
add_library(tidemark_client STATIC wire.cpp
  channel.cpp daemon_link.cpp measurement.cpp output_capture.cpp progress.cpp remote_tree.cpp shim.cpp)
target_link_libraries(tidemark_client PUBLIC tidemark_process tidemark_report PRIVATE tidemark_config_text)
