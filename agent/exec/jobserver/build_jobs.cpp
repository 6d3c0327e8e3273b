#include "exec/jobserver/build_jobs.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <ranges>

#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

constexpr auto kBuildTools = std::to_array<std::string_view>({"make", "gmake", "ninja", "cargo"});

struct BuildProcess {
  JobSample sum;  // Of it and its descendants.
  std::size_t parent = 0;
  bool leads_to_tool = false;
  std::string tool;  // Its name, if it is one.
  bool has_own_program = false;
};

void read_process(const Procfs& procfs, BuildProcess& process) {
  const pid_t pid = process.sum.pid;
  const ProcessStat stat = procfs.stat(pid).value_or(ProcessStat());
  const bool named_as_tool = std::ranges::count(kBuildTools, stat.name) > 0;
  // A tool's fork has its name and its memory until the exec, for which the tool may be waiting.
  if (stat.forked_without_exec && named_as_tool) return;
  if (named_as_tool) process.tool = stat.name;
  process.leads_to_tool |= named_as_tool;
  process.has_own_program = true;
  const ProcessMemory memory = procfs.memory(pid).value_or(ProcessMemory());
  const Bytes held = memory.anon + memory.shmem + memory.swap + memory.hugetlb;
  const Bytes most = memory.rss_high_water - std::min(memory.rss_high_water, memory.file);
  process.sum = {pid, held, std::max(held, most), stat.own.cpu() + stat.waited_children.cpu()};
}

}  // namespace

BuildSample sample_build(const Procfs& procfs, pid_t root,
                         const std::function<bool(const BuildTool&)>& reuses_tokens) {
  std::vector<BuildProcess> tree{{.sum = {root}, .leads_to_tool = true}};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : procfs.children(tree[next].sum.pid)) tree.push_back({{child}, next});
    read_process(procfs, tree[next]);
  }
  const auto descendants = std::span(tree).subspan(1);
  for (const BuildProcess& process : descendants | std::views::reverse) {
    BuildProcess& parent = tree[process.parent];
    parent.leads_to_tool |= process.leads_to_tool;
    parent.sum.memory += process.sum.memory;
    parent.sum.peak += process.sum.peak;
    parent.sum.cpu += process.sum.cpu;
  }
  BuildSample build;
  for (const BuildProcess& process : tree)
    if (!process.tool.empty()) build.tools.push_back({process.sum.pid, process.tool});
  for (const BuildProcess& process : descendants) {
    const BuildProcess& parent = tree[process.parent];
    if (process.leads_to_tool || !parent.leads_to_tool) continue;
    build.jobs.emplace_back(process.sum).may_be_paused =
        process.has_own_program && !parent.tool.empty() &&
        reuses_tokens({parent.sum.pid, parent.tool});
  }
  return build;
}

void PausedJobs::pause_only(std::span<const pid_t> jobs) {
  auto resumed = std::exchange(processes_, {});
  for (const pid_t job : jobs)
    for (const pid_t pid : Procfs().descendants(job)) {
      auto known = resumed.extract(pid);
      signal_pidfd(processes_[pid] = known ? std::move(known.mapped()) : open_pidfd(pid), SIGSTOP);
    }
  for (const auto& [pid, process] : resumed) signal_pidfd(process, SIGCONT);
}

}  // namespace tidemark
