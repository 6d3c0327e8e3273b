// How much CPU a process is allowed. `membership` is the text of its /proc/PID/cgroup, and `root`
// the folder that holds sys.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

// The folders of a process's cgroup and of all above it, the outermost first: in version 2, or
// with a `controller` in that hierarchy of version 1.
std::vector<std::string> cgroup_folders(std::string_view membership, const std::string& root,
                                        std::string_view controller = {});

// "150000 100000" is one and a half.
std::optional<double> cpus_in_quota(std::string_view quota_and_period);
// Of one cgroup of version 1.
std::optional<double> version_1_quota(const std::string& folder);

// The tightest, in CPUs.
std::optional<double> cpu_quota(std::string_view membership, const std::string& root = {});
// Read at most once a second.
std::optional<double> own_cpu_quota();

// By this thread's affinity.
double own_cpu_count();

}  // namespace tidemark
