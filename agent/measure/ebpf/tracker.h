// The BPF object in the kernel: its maps, its hooks, and the trees that they measure.
#pragma once

#include <functional>

#include "measure/ebpf/kernel_types.h"
#include "measure/tree/source.h"
#include "tidemark/bpf_records.h"

struct ring_buffer;

namespace tidemark {

// The embedded BPF object, fitted to this kernel and loaded, but attached to nothing.
struct LoadedObject {
  std::map<std::string, Fd> parts;         // Maps and programs, by their names in bpf/.
  std::vector<std::string> hooks;          // The programs that are meant to be attached.
  std::vector<std::string> cron_hooks;     // The programs that only a CronLookout attaches.
  std::vector<std::string> lasting_hooks;  // The programs that can be attached only once.
  KernelCounters counters;

  // The map that holds the programs' global variables.
  static constexpr const char* kGlobals = "globals";

  static Result<LoadedObject> load(const SourceOptions& options);
};

// Attaches a LoadedObject and reads its maps, for many trees, as the raw records of bpf_records.h.
class Tracker {
 public:
  using EventHandler = std::function<void(const tm_event& event, std::size_t bytes)>;

  static Result<std::shared_ptr<Tracker>> load(const SourceOptions& options);
  // An inherited tracker can only read the trees that are open, and gets no events.
  static Result<std::shared_ptr<Tracker>> inherit(const Loan& loan);
  [[nodiscard]] Loan lend() const;

  explicit Tracker(LoadedObject object) : object_(std::move(object)) {}

  // A tree's totals and peaks are mapped from the kernel, so they change while they are read.
  [[nodiscard]] tm_tree& tree(__u32 handle) const { return trees_[handle & TM_INDEX_MASK]; }
  [[nodiscard]] std::span<tm_peaks> peaks(__u32 handle) const {
    const std::size_t cpus = peaks_.size() / trees_.size();
    return peaks_.subspan((handle & TM_INDEX_MASK) * cpus, cpus);
  }

  // Gives the handle of a fresh tree, and attaches the hooks if they are not.
  Result<__u32> open_tree(__s64 memory_limit, uid_t owner);
  void on_events(__u32 handle, EventHandler handler) {
    handlers_[handle & TM_INDEX_MASK] = std::move(handler);
  }
  void close_tree(__u32 handle);
  // Detaches the hooks and empties their maps, unless a tree is open.
  void detach();

  // Cron's hooks stay attached for as long as the caller keeps the links that this returns.
  Result<std::vector<Fd>> attach_cron_hooks();
  // Hooks run in the order of attaching. Cron's must add a job to its tree before the others run.
  [[nodiscard]] bool cron_hooks_come_first() const { return cron_hooks_come_first_; }
  [[nodiscard]] const Fd& part(const std::string& name) const { return object_.parts.at(name); }

  // Fails if the spawner's next child could not join a new tree, by the owner's quota or nesting.
  [[nodiscard]] Status check_room(pid_t spawner, uid_t owner) const;
  // While armed, a thread's next child process becomes the tree's root.
  Status arm(pid_t tid, __u32 handle);
  void disarm(pid_t tid, __u32 handle);
  // Adds a thread to the tree, and says whether it is new there. `thread` is its folder in /proc,
  // and `held_pages` is its process's share of the anonymous pages that it maps.
  Result<bool> adopt(const Fd& thread, __u32 handle, Bytes held_pages) const;

  [[nodiscard]] Result<std::vector<tm_live_task>> live_tasks(__u32 handle) const;

  // Readable when events pile up, a tree empties or a limit is crossed. -1 without a ring buffer.
  int events_fd();
  void deliver_events();

  // How often the kernel has skipped a hook because another run of it was preempted.
  Count skipped_runs();
  // Like skipped_runs(), but may be a millisecond old, which saves two system calls.
  Count skipped_runs_lately();
  [[nodiscard]] bool memcg_hook_fires() const;
  [[nodiscard]] KernelCounters counters() const { return object_.counters; }

 private:
  struct Globals;

  template <typename Record>
  Result<std::span<Record>> map_array(const char* name);
  Status map_totals();
  // Calls `visit` with the address and the entry of each member of any tree.
  Status for_each_member(const std::function<Status(__u64, const tm_member&)>& visit) const;
  Result<std::vector<Fd>> attach(const std::vector<std::string>& hooks) const;
  void deliver(const tm_event& event, std::size_t bytes) const;

  LoadedObject object_;
  std::shared_ptr<ring_buffer> ring_;
  int ring_fd_ = -1;
  std::vector<Fd> lasting_links_;
  std::vector<Fd> links_;
  std::vector<std::shared_ptr<void>> mappings_;
  std::span<tm_tree> trees_;
  std::span<tm_peaks> peaks_;
  Globals* globals_ = nullptr;
  std::vector<EventHandler> handlers_;  // By a tree's index.
  std::size_t next_index_ = 0;
  std::size_t open_trees_ = 0;
  Count skipped_ = 0;
  Instant skipped_read_at_;
  __u32 generation_ = 0;
  bool cron_hooks_come_first_ = true;
};

Result<std::unique_ptr<Tree>> open_ebpf_tree(std::shared_ptr<Tracker> tracker,
                                             const TreeOptions& options);
Result<std::unique_ptr<CronLookout>> open_ebpf_lookout(std::shared_ptr<Tracker> tracker);

}  // namespace tidemark
