// A Tree that the BPF hooks measure.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <set>
#include <thread>

#include "measure/ebpf/ebpf_source.h"
#include "measure/ebpf/event_log.h"
#include "measure/ebpf/totals.h"
#include "measure/ebpf/tracker.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

constexpr std::chrono::milliseconds kLongestWait{20};

// Adds the live tasks to `events`, and the threads to `resources`. Gives the tree's peak.
Bytes take_living(EventLog& events, const Snapshot& snapshot, TreeUsage& resources) {
  const Bytes recorded = pages_to_bytes(snapshot.tree.peak);
  const Bytes current = current_use(snapshot.tree).memory;
  const bool at_peak = !snapshot.live.empty() && current > recorded;
  const Bytes peak = at_peak ? current : recorded;
  for (const tm_live_task& task : snapshot.live) events.take_survivor(task, peak, at_peak);

  ThreadReading& reading = resources.thread_reading = events.read_threads(snapshot.live);
  reading.total = {resources.cpu_total(), *resources.cpu_system_seconds,
                   resources.run_queue_wait_seconds.value_or(Seconds())};
  reading.counts_waits = resources.run_queue_wait_seconds.has_value();
  reading.born = snapshot.tree.births;
  return peak;
}

// The hooks write to tree() all the time, hence the atomic_refs.
class EbpfTree final : public Tree {
 public:
  EbpfTree(std::shared_ptr<Tracker> tracker, __u32 handle, Count skipped_before,
           const TreeOptions& options)
      : tracker_(std::move(tracker)),
        handle_(handle),
        events_(tree(), options.kept_processes),
        skipped_before_(skipped_before),
        spawner_(options.spawner) {
    tracker_->on_events(
        handle_, [this](const tm_event& event, std::size_t bytes) { events_.take(event, bytes); });
  }
  EbpfTree(const EbpfTree&) = delete;
  EbpfTree& operator=(const EbpfTree&) = delete;
  ~EbpfTree() override {
    disarm();
    tracker_->close_tree(handle_);
  }

  void expect_root() override {
    armed_ = spawner_.value_or(gettid());
    value_or_note(tracker_->arm(armed_, handle_));
  }

  void spawned(pid_t root) override {
    disarm();
    root_ = root;
  }

  void adopt(std::span<const pid_t> pids) override;

  void reaped(pid_t pid, int /*wait_status*/, const rusage& /*usage*/) override {
    root_reaped_ |= pid == root_;
  }

  void update() override { tracker_->deliver_events(); }
  int wake_fd() override { return tracker_->events_fd(); }
  [[nodiscard]] Instant next_update() const override { return Instant::max(); }

  bool empty() override {
    const auto deaths = std::atomic_ref(tree().deaths).load();
    return deaths == std::atomic_ref(tree().births).load();
  }

  [[nodiscard]] bool over_memory_limit() const override {
    return std::atomic_ref(tree().over_limit) != 0;
  }

  std::vector<pid_t> members() override {
    std::set<pid_t> pids;
    for (const tm_live_task& task : live_tasks())
      if (task.exiting == 0 && (task.guarded == 0 || tree().owner == 0))
        pids.insert(static_cast<pid_t>(task.pid));
    // Limits must also reach the processes that the maps had no room for.
    if (tree().doubts[TM_DOUBT_CAPACITY] != 0 || tree().doubts[TM_DOUBT_QUOTA] != 0)
      for (std::vector unvisited(pids.begin(), pids.end()); !unvisited.empty();) {
        const auto children = Procfs().children(unvisited.back());
        unvisited.pop_back();
        for (const pid_t child : children)
          if (pids.insert(child).second) unvisited.push_back(child);
      }
    return {pids.begin(), pids.end()};
  }

  Seconds cpu_time() override {
    __s64 run_ns = std::atomic_ref(tree().counters[TM_RUN_NS]);
    for (const tm_live_task& task : live_tasks()) run_ns += task.counters[TM_RUN_NS];
    return std::chrono::nanoseconds(run_ns);
  }

  Bytes memory_now() override { return current_use(tree()).memory; }
  Peaks close_bucket() override;
  TreeUsage finish() override;
  TreeUsage peek() override;

  [[nodiscard]] Loan lend() const override {
    Loan loan = tracker_->lend();
    loan.numbers.insert({{"handle", handle_}, {"skipped_before", skipped_before_}});
    return loan;
  }

 private:
  [[nodiscard]] tm_tree& tree() const { return tracker_->tree(handle_); }

  // Gives the value, or notes the error as a reason and gives a blank one.
  template <typename Value>
  Value value_or_note(Result<Value> result) {
    if (result) return value_of(std::move(result));
    reasons_.insert(result.error().message);
    return Value();
  }

  std::vector<tm_live_task> live_tasks() {
    return empty() ? std::vector<tm_live_task>() : value_or_note(tracker_->live_tasks(handle_));
  }

  void disarm() {
    if (armed_ != 0) tracker_->disarm(std::exchange(armed_, 0), handle_);
  }

  bool adopt_process(pid_t pid);
  bool root_is_leaving();
  void await_roots_last_switch();
  Snapshot take_snapshot();

  std::shared_ptr<Tracker> tracker_;
  __u32 handle_;
  EventLog events_;
  Count skipped_before_;
  std::optional<pid_t> spawner_;
  pid_t armed_ = 0;
  pid_t root_ = 0;
  bool root_reaped_ = false;
  std::set<std::string> reasons_;  // Why the figures are not exact.
};

void EbpfTree::adopt(std::span<const pid_t> pids) {
  reasons_.insert(kAdoptedReason);
  tree().opened_on = 0;  // What is adopted is older than the tree.
  const auto known = members();
  std::set<__u32> adopted;
  for (const pid_t pid : pids)
    if (!std::ranges::binary_search(known, pid) && adopt_process(pid)) adopted.insert(pid);
  if (adopted.empty()) return;
  for (const tm_live_task& task : live_tasks())
    if (adopted.contains(task.pid)) events_.take_adopted(task);
}

// Says whether the process is new to the tree.
bool EbpfTree::adopt_process(pid_t pid) {
  // The kernel cuts a share that is too large down to the size of the address space.
  const auto shares = Procfs().shares(pid).value_or(MemoryShares{.anon = ~Bytes()});
  const auto threads = fmt::format("/proc/{}/task/", pid);
  const auto adopt_threads = [&] {
    bool any = false;
    for (const std::string& tid : list_folder(threads))
      if (const auto folder = open_file(threads + tid, O_DIRECTORY))
        any |= value_or_note(tracker_->adopt(*folder, handle_, shares.anon / page_size()));
    return any;
  };
  if (!adopt_threads()) return false;
  for (__s64* gauge : {&tree().shmem, &tree().memory})
    std::atomic_ref(*gauge) += static_cast<__s64>(shares.shmem / page_size());
  while (adopt_threads()) continue;  // A thread may have made others before it was adopted.
  return true;
}

Peaks EbpfTree::close_bucket() {
  const auto peaks = tracker_->peaks(handle_);
  const __u32 closing = tree().epoch % 2;
  for (tm_peaks& seen : peaks) seen.bucket_rss[1 - closing] = seen.bucket_memory[1 - closing] = 0;
  ++std::atomic_ref(tree().epoch);
  Peaks highest = current_use(tree());
  for (const tm_peaks& seen : peaks)
    highest.raise_to(
        {pages_to_bytes(seen.bucket_rss[closing]), pages_to_bytes(seen.bucket_memory[closing])});
  return highest;
}

// Listing the live tasks walks a whole map, so the events decide whenever none was lost.
bool EbpfTree::root_is_leaving() {
  if (!root_reaped_ || empty()) return false;
  if (wake_fd() >= 0 && tree().lost_events == 0) {
    update();
    return events_.processes().find(root_) != nullptr;
  }
  return std::ranges::any_of(live_tasks(), [this](const tm_live_task& task) {
    return std::cmp_equal(task.pid, root_) && task.exiting != 0;
  });
}

// wait4 returns a few microseconds before the root's last switch, often on the CPU that it needs.
void EbpfTree::await_roots_last_switch() {
  const Instant deadline = now() + kLongestWait;
  while (root_is_leaving() && now() < deadline) std::this_thread::yield();
}

// The totals of the dead and a list of the living add up only if nobody died in between.
Snapshot EbpfTree::take_snapshot() {
  const Instant deadline = now() + kLongestWait;
  while (true) {
    const auto deaths = std::atomic_ref(tree().deaths).load();
    update();
    Snapshot snapshot{.tree = tree()};
    snapshot.live = live_tasks();
    snapshot.steady = deaths + snapshot.live.size() >= snapshot.tree.births &&
                      deaths == std::atomic_ref(tree().deaths);
    if (!snapshot.steady && now() < deadline) continue;
    const auto peaks = tracker_->peaks(handle_);
    snapshot.peaks.assign(peaks.begin(), peaks.end());
    return snapshot;
  }
}

TreeUsage EbpfTree::peek() {
  const Snapshot snapshot = take_snapshot();
  TreeUsage resources = total_up(snapshot, tracker_->counters());
  EventLog events = events_;
  for (const tm_live_task& task : snapshot.live) events.start_if_missed(task);
  events.processes().finish_with_running(take_living(events, snapshot, resources), resources);
  return resources;
}

TreeUsage EbpfTree::finish() {
  await_roots_last_switch();
  const Snapshot snapshot = take_snapshot();
  TreeUsage resources = total_up(snapshot, tracker_->counters());
  events_.processes().finish(take_living(events_, snapshot, resources), resources);
  resources.detail_complete =
      snapshot.tree.lost_events == 0 && wake_fd() >= 0 && !events_.withheld_any();
  if (events_.withheld_any())
    resources.notes.emplace_back(
        "a process gained credentials at an exec; the totals count it, but its detail is withheld "
        "and limits do not signal it");

  if (!snapshot.steady)
    reasons_.insert("survivors were ending as the totals were read; use --wait-tree");
  if (snapshot.tree.births == 0) reasons_.insert("the kernel reported no task of this tree");
  if (tracker_->skipped_runs() > skipped_before_)
    reasons_.insert("the kernel skipped a hook that it had preempted; run again");
  if (!tracker_->memcg_hook_fires() && root_ != 0 && snapshot.tree.births > 0)
    reasons_.insert(
        "the memory cgroup reports nothing, so shared memory and pages copied after a fork are "
        "unseen; boot with cgroup_enable=memory");
  resources.inexact_reasons.insert(resources.inexact_reasons.end(), reasons_.begin(),
                                   reasons_.end());
  return resources;
}

}  // namespace

Result<std::unique_ptr<Tree>> open_ebpf_tree(std::shared_ptr<Tracker> tracker,
                                             const TreeOptions& options) {
  // Without room, the command would run outside the tree, where no limit reaches it.
  if (options.spawner) TRY(tracker->check_room(*options.spawner, options.owner));
  const Bytes limit = options.memory_limit.value_or(std::numeric_limits<Bytes>::max());
  const __u32 handle =
      TRY(tracker->open_tree(static_cast<__s64>(limit / page_size()), options.owner));
  tracker->tree(handle).wakes_when_empty = options.wakes_when_empty ? 1 : 0;
  const Count skipped = tracker->skipped_runs_lately();
  return std::make_unique<EbpfTree>(std::move(tracker), handle, skipped, options);
}

Result<std::unique_ptr<Tree>> inherit_ebpf_tree(const Loan& loan) {
  auto tracker = TRY(Tracker::inherit(loan));
  return std::make_unique<EbpfTree>(std::move(tracker),
                                    static_cast<__u32>(loan.numbers.at("handle")),
                                    loan.numbers.at("skipped_before"), TreeOptions{});
}

}  // namespace tidemark
