add_library(tidemark_process STATIC
  attach.cpp group_witness.cpp limits.cpp signals.cpp spawn.cpp user.cpp wrapper.cpp)
target_link_libraries(tidemark_process PUBLIC tidemark_accounting)
