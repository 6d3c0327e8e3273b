#pragma once

#include <span>

#include "measure/proc/procfs.h"

namespace tidemark {

// One address space in a sample. The caller keeps it from one sample to the next.
struct SampledSpace {
  pid_t pid = 0;
  ProcessMemory memory;
  bool forked = false;  // Without exec, so it may share anonymous pages.
  Bytes parent_size = 0;
  // What the space maps beyond its own share, as last read.
  std::optional<MemoryShares> excess;
  Bytes held = 0;  // Its part of the estimate, shared memory aside.

  [[nodiscard]] Bytes size() const { return memory.anon + memory.swap; }
};

struct MemoryEstimate {
  Bytes total = 0;
  Bytes shared = 0;   // The part of the total that is shared memory.
  Bytes certain = 0;  // What the tree holds at the least.
};

// Estimates a tree's memory with each page once. Only smaps_rollup knows what is shared, and it
// stalls the process, so it is read only where sharing could matter and within a budget of time.
class MemoryEstimator {
 public:
  explicit MemoryEstimator(const Procfs& procfs) : procfs_(procfs) {}

  MemoryEstimate estimate(std::span<SampledSpace* const> spaces, Seconds elapsed);

 private:
  bool read_shares(std::span<SampledSpace* const> spaces, Bytes tolerance);

  const Procfs& procfs_;
  Seconds spent_{};
};

}  // namespace tidemark
