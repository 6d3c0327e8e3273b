#include "measure/ebpf/totals.h"

#include <algorithm>
#include <set>

#include "base/units.h"
#include "measure/proc/procfs.h"
#include "measure/tree/source.h"

namespace tidemark {
namespace {

using std::chrono::nanoseconds;

void add_counters(const Snapshot& snapshot, KernelCounters kernel, TreeUsage& resources) {
  const auto total = [&](tm_counter counter) {
    __s64 sum = snapshot.tree.counters[counter];
    for (const tm_live_task& task : snapshot.live) sum += task.counters[counter];
    return static_cast<Count>(std::max<__s64>(sum, 0));
  };
  const Seconds cpu = nanoseconds(total(TM_RUN_NS));
  resources.cpu_system_seconds =
      system_part(cpu, nanoseconds(total(TM_USER_NS)), nanoseconds(total(TM_SYSTEM_NS)));
  resources.cpu_user_seconds = cpu - *resources.cpu_system_seconds;
  resources.minor_faults = total(TM_MINOR_FAULTS);
  resources.major_faults = total(TM_MAJOR_FAULTS);
  resources.voluntary_switches = total(TM_VOLUNTARY_SWITCHES);
  resources.involuntary_switches = total(TM_INVOLUNTARY_SWITCHES);
  if (kernel.run_queue_wait) resources.run_queue_wait_seconds = nanoseconds(total(TM_WAIT_NS));
  if (kernel.io) {
    resources.read_bytes = total(TM_READ_BYTES);
    resources.written_bytes = total(TM_WRITTEN_BYTES);
    resources.storage_read_bytes = total(TM_STORAGE_READ_BYTES);
    resources.storage_written_bytes = total(TM_STORAGE_WRITTEN_BYTES);
  }
}

void add_counts(const Snapshot& snapshot, TreeUsage& resources) {
  std::set<__u32> survivors;
  for (const tm_live_task& task : snapshot.live)
    if (task.exiting == 0) survivors.insert(task.pid);
  resources.survivors = survivors.size();
  resources.processes = snapshot.tree.processes;
  resources.threads = snapshot.tree.births;
  resources.lost_events = snapshot.tree.lost_events;
  resources.oom_kills = snapshot.tree.oom_kills;
}

void add_ends(const Snapshot& snapshot, TreeUsage& resources) {
  const tm_tree& tree = snapshot.tree;
  if (tree.root_died_at == 0 || !snapshot.steady ||
      std::ranges::count(snapshot.live, tree.root_pid, &tm_live_task::pid) > 0)
    return;
  resources.root_end = since_start(tree, tree.root_died_at);
  if (snapshot.live.empty()) resources.tree_end = since_start(tree, tree.last_death_at);
}

// Peaks are recorded as they end, so what survivors hold now is one more candidate.
tm_peaks standing_peaks(const Snapshot& snapshot) {
  const tm_tree& tree = snapshot.tree;
  tm_peaks standing{.rss = tm_resident(tree.pages),
                    .memory = tree.memory + tree.pages[TM_HUGETLB],
                    .memory_shmem = tree.shmem,
                    .page_tables = tree.pages[TM_PAGE_TABLES]};
  std::copy_n(tree.pages, TM_RSS_COUNTERS, standing.rss_parts);
  for (const tm_live_task& task : snapshot.live) {
    const __s64 foreign_shmem = std::max<__s64>(task.pages[TM_SHMEM] - tree.shmem, 0);
    standing.process_mapped =
        std::max(standing.process_mapped, task.pages[TM_FILE] + foreign_shmem);
    standing.process_rss = std::max(standing.process_rss, tm_resident(task.pages));
  }
  return standing;
}

void add_peaks(const Snapshot& snapshot, TreeUsage& resources) {
  std::vector<tm_peaks> candidates = snapshot.peaks;
  candidates.push_back(standing_peaks(snapshot));
  const auto highest = [&](__s64 tm_peaks::* figure) -> const tm_peaks& {
    return *std::ranges::max_element(candidates, {}, figure);
  };
  const auto most = [&](__s64 tm_peaks::* figure) {
    return pages_to_bytes(highest(figure).*figure);
  };
  const auto time = [&](__u64 at) {
    return at == 0 ? std::nullopt : std::optional(since_start(snapshot.tree, at));
  };

  const tm_peaks& rss = highest(&tm_peaks::rss);
  resources.max_rss_bytes = pages_to_bytes(rss.rss);
  resources.max_rss_at_seconds = time(rss.rss_at);
  resources.max_rss_anon_bytes = pages_to_bytes(rss.rss_parts[TM_ANON]);
  resources.max_rss_file_bytes = pages_to_bytes(rss.rss_parts[TM_FILE]);
  resources.max_rss_shmem_bytes = pages_to_bytes(rss.rss_parts[TM_SHMEM]);
  const tm_peaks& memory = highest(&tm_peaks::memory);
  resources.max_memory_bytes = pages_to_bytes(memory.memory);
  resources.max_memory_at_seconds = time(memory.memory_at);
  resources.max_memory_shared_bytes = pages_to_bytes(memory.memory_shmem);
  resources.max_process_rss_bytes = most(&tm_peaks::process_rss);
  resources.max_mapped_bytes = most(&tm_peaks::process_mapped);
  resources.max_page_table_bytes = most(&tm_peaks::page_tables);

  if (const Bytes doubted = pages_to_bytes(memory.memory_doubted);
      doubted > kMiB + *resources.max_memory_bytes / 200)
    resources.inexact_reasons.push_back(fmt::format(
        "up to {} of the peak is shared memory that was swapped out, or that another process may "
        "have freed; take the peak as an upper bound",
        format_size(doubted)));
}

std::string describe(tm_doubt doubt) {
  switch (doubt) {
    case TM_DOUBT_CAPACITY:
      return fmt::format(
          "more than {} processes or {} threads were alive at once, and the rest went "
          "uncounted; measure the job in parts",
          +TM_MAX_SPACES, +TM_MAX_TASKS);
    case TM_DOUBT_QUOTA:
      return fmt::format(
          "one user's runs had more than {} threads alive at once, and the rest went uncounted; "
          "run it as root",
          +TM_USER_TASKS);
    case TM_DOUBT_NESTING:
      return fmt::format("a process was in more than {} trees at once; nest fewer",
                         +TM_MAX_NESTING);
    case TM_DOUBT_SHARED_SWAP:
      return "memory was swapped while forked processes shared it, so the peak may be low; run "
             "with more memory or no swap";
    default:
      return "hugetlb pages fire no event, so they were polled, and count once for each process "
             "that maps them";
  }
}

}  // namespace

Bytes pages_to_bytes(__s64 pages) { return std::max<__s64>(pages, 0) * page_size(); }

Seconds since_start(const tm_tree& tree, __u64 kernel_time) {
  return nanoseconds(kernel_time - std::min(kernel_time, tree.started_at));
}

Peaks current_use(const tm_tree& tree) {
  return {pages_to_bytes(tm_resident(tree.pages)),
          pages_to_bytes(tree.memory + tree.pages[TM_HUGETLB])};
}

TreeUsage total_up(const Snapshot& snapshot, KernelCounters kernel) {
  TreeUsage resources;
  resources.source = "ebpf";
  add_counters(snapshot, kernel, resources);
  add_counts(snapshot, resources);
  add_ends(snapshot, resources);
  add_peaks(snapshot, resources);
  for (unsigned doubt = 0; doubt < TM_DOUBTS; ++doubt)
    if (snapshot.tree.doubts[doubt] != 0)
      resources.inexact_reasons.push_back(describe(static_cast<tm_doubt>(doubt)));
  return resources;
}

}  // namespace tidemark
