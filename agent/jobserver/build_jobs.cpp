#include "jobserver/build_jobs.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace tidemark {
namespace {

constexpr auto kBuildTools = std::to_array<std::string_view>({"make", "gmake", "ninja", "cargo"});

struct BuildProcess {
  JobSample sum;  // Of it and its descendants.
  std::size_t parent = 0;
  bool leads_to_tool = false;
};

void read_process(const Procfs& procfs, BuildProcess& process) {
  const pid_t pid = process.sum.pid;
  const ProcessStat stat = procfs.stat(pid).value_or(ProcessStat());
  // A tool's fork has its name and its memory until the exec.
  if (stat.forked_without_exec && std::ranges::count(kBuildTools, stat.name) > 0) return;
  process.leads_to_tool |= std::ranges::count(kBuildTools, stat.name) > 0;
  const ProcessMemory memory = procfs.memory(pid).value_or(ProcessMemory());
  const Bytes held = memory.anon + memory.shmem + memory.swap + memory.hugetlb;
  const Bytes most = memory.rss_high_water - std::min(memory.rss_high_water, memory.file);
  process.sum = {pid, held, std::max(held, most), stat.own.cpu() + stat.waited_children.cpu()};
}

}  // namespace

std::vector<JobSample> sample_jobs(const Procfs& procfs, pid_t root) {
  std::vector<BuildProcess> tree{{.sum = {root}, .leads_to_tool = true}};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : procfs.children(tree[next].sum.pid)) tree.push_back({{child}, next});
    if (next > 0) read_process(procfs, tree[next]);
  }
  const auto descendants = std::span(tree).subspan(1);
  for (const BuildProcess& process : descendants | std::views::reverse) {
    BuildProcess& parent = tree[process.parent];
    parent.leads_to_tool |= process.leads_to_tool;
    parent.sum.memory += process.sum.memory;
    parent.sum.peak += process.sum.peak;
    parent.sum.cpu += process.sum.cpu;
  }
  std::vector<JobSample> jobs;
  for (const BuildProcess& process : descendants)
    if (!process.leads_to_tool && tree[process.parent].leads_to_tool) jobs.push_back(process.sum);
  return jobs;
}

}  // namespace tidemark
