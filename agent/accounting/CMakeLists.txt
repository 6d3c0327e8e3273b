add_library(tidemark_accounting STATIC
  meter.cpp process_log.cpp series.cpp source.cpp
  ebpf/ebpf_source.cpp ebpf/ebpf_tree.cpp ebpf/event_log.cpp ebpf/kernel_types.cpp
  ebpf/object.cpp ebpf/program_loader.cpp ebpf/support.cpp ebpf/totals.cpp ebpf/tracker.cpp
  proc/census.cpp proc/memory_estimate.cpp proc/proc_source.cpp proc/procfs.cpp)
target_link_libraries(tidemark_accounting PUBLIC tidemark_base PRIVATE tidemark_bpf)
