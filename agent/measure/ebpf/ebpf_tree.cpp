#include "measure/ebpf/ebpf_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <set>
#include <thread>

#include "measure/ebpf/event_log.h"
#include "measure/ebpf/totals.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWait = 20ms;

// For a word that the BPF programs also use.
template <typename Word>
std::atomic_ref<Word> shared(Word& word) {
  return std::atomic_ref(word);
}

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
    noted(tracker_->arm(armed_, handle_));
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
    const auto deaths = shared(tree().deaths).load();
    return deaths == shared(tree().births).load();
  }

  [[nodiscard]] bool over_memory_limit() const override { return shared(tree().over_limit) != 0; }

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
    __s64 run_ns = shared(tree().counters[TM_RUN_NS]);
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
  Value noted(Result<Value> result) {
    if (result) return value_of(std::move(result));
    troubles_.insert(result.error().message);
    return Value();
  }

  std::vector<tm_live_task> live_tasks() {
    return empty() ? std::vector<tm_live_task>() : noted(tracker_->live_tasks(handle_));
  }

  void disarm() {
    if (armed_ != 0) tracker_->disarm(std::exchange(armed_, 0), handle_);
  }

  bool adopt_process(pid_t pid);
  bool root_is_leaving();
  void await_roots_last_switch();
  Snapshot take_snapshot();
  void list_processes(const Snapshot& snapshot, TreeUsage& resources);

  std::shared_ptr<Tracker> tracker_;
  __u32 handle_;
  EventLog events_;
  Count skipped_before_;
  std::optional<pid_t> spawner_;
  pid_t armed_ = 0;
  pid_t root_ = 0;
  bool root_reaped_ = false;
  std::set<std::string> troubles_;
};

void EbpfTree::adopt(std::span<const pid_t> pids) {
  troubles_.insert(kAdoptedReason);
  tree().opened_on = 0;  // What is adopted is older than the tree.
  const auto known = members();
  std::set<__u32> adopted;
  for (const pid_t pid : pids)
    if (!std::ranges::binary_search(known, pid) && adopt_process(pid)) adopted.insert(pid);
  if (adopted.empty()) return;
  for (const tm_live_task& task : live_tasks())
    if (adopted.contains(task.pid)) events_.take_adopted(task);
}

// Says whether it is new to the tree.
bool EbpfTree::adopt_process(pid_t pid) {
  // The kernel cuts a share that is too large down to the size of the address space.
  const auto shares = Procfs().shares(pid).value_or(MemoryShares{.anon = ~Bytes()});
  const auto threads = fmt::format("/proc/{}/task/", pid);
  const auto adopt_threads = [&] {
    bool any = false;
    for (const std::string& tid : list_folder(threads))
      if (const auto folder = open_file(threads + tid, O_DIRECTORY))
        any |= noted(tracker_->adopt(*folder, handle_, shares.anon / page_size()));
    return any;
  };
  if (!adopt_threads()) return false;
  for (__s64* gauge : {&tree().shmem, &tree().memory})
    shared(*gauge) += static_cast<__s64>(shares.shmem / page_size());
  while (adopt_threads()) continue;  // For threads that others made before their own turn came.
  return true;
}

Peaks EbpfTree::close_bucket() {
  const auto peaks = tracker_->peaks(handle_);
  const __u32 closing = tree().epoch % 2;
  for (tm_peaks& seen : peaks) seen.bucket_rss[1 - closing] = seen.bucket_memory[1 - closing] = 0;
  ++shared(tree().epoch);
  Peaks highest = current_use(tree());
  for (const tm_peaks& seen : peaks)
    highest.raise_to(
        {pages_to_bytes(seen.bucket_rss[closing]), pages_to_bytes(seen.bucket_memory[closing])});
  return highest;
}

// A list of the living takes a walk through a whole map, so the events are asked where they can
// say.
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
    const auto deaths = shared(tree().deaths).load();
    update();
    Snapshot snapshot{.tree = tree()};
    snapshot.live = live_tasks();
    snapshot.steady =
        deaths + snapshot.live.size() >= snapshot.tree.births && deaths == shared(tree().deaths);
    if (!snapshot.steady && now() < deadline) continue;
    const auto peaks = tracker_->peaks(handle_);
    snapshot.peaks.assign(peaks.begin(), peaks.end());
    return snapshot;
  }
}

void EbpfTree::list_processes(const Snapshot& snapshot, TreeUsage& resources) {
  events_.processes().finish(take_living(events_, snapshot, resources), resources);
  resources.detail_complete =
      snapshot.tree.lost_events == 0 && wake_fd() >= 0 && !events_.withheld_any();
  if (events_.withheld_any())
    resources.notes.emplace_back(
        "a process gained credentials at an exec; the totals count it, but its detail is withheld "
        "and limits do not signal it");
}

TreeUsage EbpfTree::peek() {
  const Snapshot snapshot = take_snapshot();
  TreeUsage resources = total_up(snapshot, tracker_->counters());
  EventLog events = events_;
  for (const tm_live_task& task : snapshot.live) events.meet(task);
  events.processes().finish_with_running(take_living(events, snapshot, resources), resources);
  return resources;
}

TreeUsage EbpfTree::finish() {
  await_roots_last_switch();
  const Snapshot snapshot = take_snapshot();
  TreeUsage resources = total_up(snapshot, tracker_->counters());
  list_processes(snapshot, resources);

  if (!snapshot.steady)
    troubles_.insert("survivors were ending as the totals were read; use --wait-tree");
  if (snapshot.tree.births == 0) troubles_.insert("the kernel reported no task of this tree");
  if (tracker_->skipped_runs() > skipped_before_)
    troubles_.insert("the kernel skipped a hook that it had preempted; run again");
  if (!tracker_->memcg_hook_fires() && root_ != 0 && snapshot.tree.births > 0)
    troubles_.insert(
        "the memory cgroup reports nothing, so shared memory and pages copied after a fork are "
        "unseen; boot "
        "with cgroup_enable=memory");
  resources.inexact_reasons.insert(resources.inexact_reasons.end(), troubles_.begin(),
                                   troubles_.end());
  return resources;
}

}  // namespace

Result<std::unique_ptr<Tree>> open_ebpf_tree(std::shared_ptr<Tracker> tracker,
                                             const TreeOptions& options) {
  // Or the command would run outside the tree, where no limit reaches it.
  if (options.spawner) TRY(tracker->check_room(*options.spawner, options.owner));
  const Bytes limit = options.memory_limit.value_or(std::numeric_limits<Bytes>::max());
  const __u32 handle =
      TRY(tracker->open_tree(static_cast<__s64>(limit / page_size()), options.owner));
  tracker->tree(handle).wakes_when_empty = options.wakes_when_empty ? 1 : 0;
  const Count skipped = tracker->skipped_runs_lately();
  return std::make_unique<EbpfTree>(std::move(tracker), handle, skipped, options);
}

std::unique_ptr<Tree> resume_ebpf_tree(std::shared_ptr<Tracker> tracker, const Loan& loan) {
  return std::make_unique<EbpfTree>(std::move(tracker),
                                    static_cast<__u32>(loan.numbers.at("handle")),
                                    loan.numbers.at("skipped_before"), TreeOptions{});
}

}  // namespace tidemark
