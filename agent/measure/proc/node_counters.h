// What the node has and uses: the host's figures, or those of the cgroup that limits this process.
#pragma once

#include <optional>
#include <string>

#include "tidemark/types.h"

namespace tidemark {

struct CpuCounters {
  std::string cgroup;  // The folder of the one that sets the limit. Empty for the host.
  std::optional<double> count;
  std::optional<Seconds> busy;
};

struct MemoryCounters {
  std::string cgroup;
  std::optional<Bytes> total;
  std::optional<Bytes> used;  // Without the cache that the kernel would readily drop.
};

struct NodeCounters {
  CpuCounters cpu;
  MemoryCounters memory;
};

// `root` is the folder that holds proc and sys.
NodeCounters read_node_counters(const std::string& root);

// The CPUs that this process can keep busy, by its cgroup and its affinity, rounded up.
Count usable_cpus(const NodeCounters& node);

}  // namespace tidemark
