// From the kernel's raw records to a tree's figures.
#pragma once

#include <vector>

#include "measure/ebpf/kernel_types.h"
#include "model/usage.h"
#include "tidemark/bpf_records.h"

namespace tidemark {

// All that the kernel holds on one tree.
struct Snapshot {
  tm_tree tree{};
  std::vector<tm_peaks> peaks;  // One for each CPU.
  std::vector<tm_live_task> live;
  bool steady = true;  // Whether nobody died while it was taken.
};

// Pages that a race has left below zero count as none.
Bytes pages_to_bytes(__s64 pages);
Seconds since_start(const tm_tree& tree, __u64 kernel_time);
Peaks current_use(const tm_tree& tree);

// Every total, and the doubts that the BPF programs raised. A peak that still stands has no time.
TreeUsage total_up(const Snapshot& snapshot, KernelCounters kernel);

}  // namespace tidemark
