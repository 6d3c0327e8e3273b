// The CPUs and memory that a process may use, by its host and its cgroups. Throughout, `root` is
// the folder that holds proc and sys, and `membership` is the text of a /proc/PID/cgroup.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tidemark/types.h"

namespace tidemark {

struct CpuCounters {
  std::string cgroup;  // The folder of the cgroup that sets the limit. Empty for the host.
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

// The folders of a process's cgroup and of all above it, the outermost first: in version 2, or
// with a `controller` in that hierarchy of version 1.
std::vector<std::string> cgroup_folders(std::string_view membership, const std::string& root,
                                        std::string_view controller = {});

// The tightest quota of those cgroups, in CPUs.
std::optional<double> cpu_quota(std::string_view membership, const std::string& root = {});
// This process's quota, which is read at most once a second.
std::optional<double> own_cpu_quota();
// The number of CPUs in this thread's affinity.
double own_cpu_count();

// Gives the host's figures, or those of the cgroup that limits this process.
NodeCounters read_node_counters(const std::string& root);
// The CPUs that this process can keep busy, by its cgroup and its affinity, rounded up.
Count usable_cpus(const NodeCounters& node);

}  // namespace tidemark
