#include "measure/proc/node_counters.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

std::string contents(const std::string& path) { return read_file(path).value_or(""); }

// The value of a "key 123" line.
std::optional<Count> keyed_number(std::string_view text, std::string_view key) {
  const auto words = split(text);
  const auto found = std::ranges::find(words, key);
  return words.end() - found >= 2 ? to_number<Count>(found[1]) : std::nullopt;
}

CpuCounters host_cpu(std::string_view stat) {
  const auto words = split(stat.substr(0, stat.find('\n')));
  if (words.size() < 8) return {};
  double ticks = 0;
  for (const int column : {1, 2, 3, 6, 7})  // User, nice, system, irq and softirq.
    ticks += to_number<double>(words[column]).value_or(0);
  const auto is_cpu = [](std::string_view line) { return line.starts_with("cpu"); };
  return {.count = static_cast<double>(std::ranges::count_if(split(stat, "\n"), is_cpu) - 1),
          .busy = Seconds(ticks / static_cast<double>(sysconf(_SC_CLK_TCK)))};
}

MemoryCounters host_memory(const std::string& meminfo) {
  const auto total = size_field('\n' + meminfo, "MemTotal");
  const auto available = size_field(meminfo, "MemAvailable");
  if (!total || !available) return {.total = total};
  return {.total = total, .used = *total - std::min(*total, *available)};
}

// "150000 100000" is one and a half.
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
  return cpus_in_quota(*quota + contents(folder + "/cpu.cfs_period_us"));
}

// "0-2,8" is four.
std::optional<double> cpus_in_set(std::string_view list) {
  double count = 0;
  for (const std::string_view range : split(list, ",\n")) {
    const auto first = to_number<double>(range.substr(0, range.find('-')));
    const auto last = to_number<double>(range.substr(range.find('-') + 1));
    if (first && last) count += *last - *first + 1;
  }
  return count > 0 ? std::optional(count) : std::nullopt;
}

// Says whether the limit is the tightest so far.
bool narrow(CpuCounters& cpu, const std::string& cgroup, std::optional<double> limit) {
  if (!limit || (cpu.count && *limit >= *cpu.count)) return false;
  cpu = {.cgroup = cgroup, .count = limit};
  return true;
}

void narrow_by_version_2(CpuCounters& cpu, const std::string& cgroup) {
  for (const auto limit : {cpus_in_quota(contents(cgroup + "/cpu.max")),
                           cpus_in_set(contents(cgroup + "/cpuset.cpus.effective"))})
    if (narrow(cpu, cgroup, limit))
      if (const auto used = keyed_number(contents(cgroup + "/cpu.stat"), "usage_usec"))
        cpu.busy = std::chrono::microseconds(*used);
}

void narrow_by_version_1(CpuCounters& cpu, const std::string& cgroup) {
  if (narrow(cpu, cgroup, version_1_quota(cgroup)))
    if (const auto used = to_number(trim(contents(cgroup + "/cpuacct.usage"))))
      cpu.busy = std::chrono::nanoseconds(*used);
}

// What the two versions of cgroups call the same things.
struct MemoryFiles {
  const char* limit;
  const char* charged;
  const char* cache;  // In memory.stat.
};
constexpr MemoryFiles kVersion1{"/memory.limit_in_bytes", "/memory.usage_in_bytes",
                                "total_inactive_file"};
constexpr MemoryFiles kVersion2{"/memory.max", "/memory.current", "inactive_file"};

void narrow(MemoryCounters& memory, const std::string& cgroup, const MemoryFiles& files) {
  auto limit = to_number<Bytes>(trim(contents(cgroup + files.limit)));
  if (!limit) return;
  const std::string stat = contents(cgroup + "/memory.stat");
  // Version 1 also tells of a limit on a parent that a container cannot see.
  limit = std::min(*limit, keyed_number(stat, "hierarchical_memory_limit").value_or(*limit));
  if (memory.total && *limit >= *memory.total) return;
  memory = {.cgroup = cgroup, .total = limit};
  if (const auto charged = to_number<Bytes>(trim(contents(cgroup + files.charged))))
    memory.used = *charged - std::min<Bytes>(*charged, keyed_number(stat, files.cache).value_or(0));
}

}  // namespace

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

std::optional<double> cpu_quota(std::string_view membership, const std::string& root) {
  std::optional<double> tightest;
  const auto narrow = [&](std::optional<double> cpus) {
    if (cpus && (!tightest || cpus < tightest)) tightest = cpus;
  };
  const auto version_1 = cgroup_folders(membership, root, "cpu");
  for (const std::string& folder : version_1) narrow(version_1_quota(folder));
  if (version_1.empty())
    for (const std::string& folder : cgroup_folders(membership, root))
      narrow(cpus_in_quota(contents(folder + "/cpu.max")));
  return tightest;
}

std::optional<double> own_cpu_quota() {
  static thread_local Instant stale_at = Instant::min();
  static thread_local std::optional<double> quota;
  if (now() < stale_at) return quota;
  stale_at = now() + Seconds(1);
  return quota = cpu_quota(contents("/proc/self/cgroup"));
}

double own_cpu_count() {
  cpu_set_t set;
  return static_cast<double>(sched_getaffinity(0, sizeof set, &set) == 0
                                 ? CPU_COUNT(&set)
                                 : sysconf(_SC_NPROCESSORS_ONLN));
}

NodeCounters read_node_counters(const std::string& root) {
  NodeCounters node{host_cpu(contents(root + "/proc/stat")),
                    host_memory(contents(root + "/proc/meminfo"))};
  const std::string membership = contents(root + "/proc/self/cgroup");
  for (const std::string& cgroup : cgroup_folders(membership, root)) {
    narrow_by_version_2(node.cpu, cgroup);
    narrow(node.memory, cgroup, kVersion2);
  }
  for (const std::string& cgroup : cgroup_folders(membership, root, "cpu"))
    narrow_by_version_1(node.cpu, cgroup);
  for (const std::string& cgroup : cgroup_folders(membership, root, "memory"))
    narrow(node.memory, cgroup, kVersion1);
  return node;
}

Count usable_cpus(const NodeCounters& node) {
  const double usable = std::min(node.cpu.count.value_or(1), own_cpu_count());
  return static_cast<Count>(std::ceil(std::max(1.0, usable)));
}

}  // namespace tidemark
