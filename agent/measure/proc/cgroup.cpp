#include "measure/proc/cgroup.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace tidemark {

std::vector<std::string> cgroup_folders(std::string_view membership, const std::string& root,
                                        std::string_view controller) {
  std::vector<std::string> folders;
  for (std::string_view line : split(membership, "\n")) {  // "4:cpu,cpuacct:/a/b"
    line.remove_prefix(line.find(':') + 1);
    const auto controllers = split(line.substr(0, line.find(':')), ",");
    if (controller.empty() ? !controllers.empty()
                           : std::ranges::count(controllers, controller) == 0)
      continue;
    folders.push_back(
        fmt::format("{}/sys/fs/cgroup{}{}", root, controller.empty() ? "" : "/", controller));
    for (const std::string_view name : split(line.substr(line.find(':') + 1), "/"))
      folders.push_back(fmt::format("{}/{}", folders.back(), name));
  }
  return folders;
}

std::optional<double> cpus_in_quota(std::string_view quota_and_period) {
  const auto words = split(quota_and_period);
  if (words.size() != 2) return std::nullopt;
  const auto quota = to_number<double>(words[0]);
  const auto period = to_number<double>(words[1]);
  return quota > 0 && period > 0 ? std::optional(*quota / *period) : std::nullopt;
}

std::optional<double> version_1_quota(const std::string& folder) {
  const auto quota = read_file(folder + "/cpu.cfs_quota_us");
  if (!quota || *quota == "-1\n") return std::nullopt;
  return cpus_in_quota(*quota + read_file(folder + "/cpu.cfs_period_us").value_or(""));
}

std::optional<double> cpu_quota(std::string_view membership, const std::string& root) {
  std::optional<double> tightest;
  const auto narrow = [&](std::optional<double> cpus) {
    if (cpus && (!tightest || cpus < tightest)) tightest = cpus;
  };
  const auto version_1 = cgroup_folders(membership, root, "cpu");
  for (const std::string& folder : version_1) narrow(version_1_quota(folder));
  if (version_1.empty())
    for (const std::string& folder : cgroup_folders(membership, root))
      narrow(cpus_in_quota(read_file(folder + "/cpu.max").value_or("")));
  return tightest;
}

std::optional<double> own_cpu_quota() {
  static thread_local Instant stale_at = Instant::min();
  static thread_local std::optional<double> quota;
  if (now() < stale_at) return quota;
  stale_at = now() + Seconds(1);
  return quota = cpu_quota(read_file("/proc/self/cgroup").value_or(""));
}

double own_cpu_count() {
  cpu_set_t set;
  return static_cast<double>(sched_getaffinity(0, sizeof set, &set) == 0
                                 ? CPU_COUNT(&set)
                                 : sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace tidemark
