#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "measure/ebpf/kernel_types.h"
#include "measure/tree/source.h"
#include "tidemark/bpf_records.h"

struct ring_buffer;

namespace tidemark {

// The embedded BPF object, fitted to this kernel and loaded, but attached to nothing.
struct LoadedObject {
  std::map<std::string, Fd> parts;         // Maps and programs, by their names in bpf/.
  std::vector<std::string> hooks;          // The programs that are meant to be attached.
  std::vector<std::string> cron_hooks;     // Those that only a CronLookout attaches.
  std::vector<std::string> lasting_hooks;  // They cannot be attached a second time.
  KernelCounters counters;

  // The map that holds the programs' global variables.
  static constexpr const char* kGlobals = "globals";

  static Result<LoadedObject> load(const SourceOptions& options);
};

// The loaded BPF object at work, for any number of trees. It speaks in the records of
// bpf_records.h.
class Tracker {
 public:
  using EventHandler = std::function<void(const tm_event& event, std::size_t bytes)>;

  static Result<std::shared_ptr<Tracker>> load(const SourceOptions& options);
  // One that was inherited can only read the trees that are open, and gets no events.
  static Result<std::shared_ptr<Tracker>> inherit(const Loan& loan);
  [[nodiscard]] Loan lend() const;

  explicit Tracker(LoadedObject object) : object_(std::move(object)) {}

  // These are the kernel's own copies, and change under the reader.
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
  // Does nothing while a tree is open.
  void detach();

  // They stay attached for as long as the links are kept.
  Result<std::vector<Fd>> attach_cron_hooks();
  // Hooks run in the order of their attaching, and cron's must make a member before ours looks.
  [[nodiscard]] bool cron_hooks_come_first() const { return cron_hooks_come_first_; }
  [[nodiscard]] const Fd& part(const std::string& name) const { return object_.parts.at(name); }

  // Fails if the hooks would not take that process's next child into one more tree of that owner's.
  [[nodiscard]] Status check_room(pid_t spawner, uid_t owner) const;
  // While armed, a thread's next child process becomes the tree's root.
  Status arm(pid_t tid, __u32 handle);
  void disarm(pid_t tid, __u32 handle);
  // Takes a thread's folder in /proc, and its process's share of the anonymous pages that it maps.
  // Says whether the thread is new to the tree.
  Result<bool> adopt(const Fd& thread, __u32 handle, Bytes held_pages) const;

  [[nodiscard]] Result<std::vector<tm_live_task>> live_tasks(__u32 handle) const;

  // Readable when events pile up, a tree empties or a limit is crossed. -1 if there are none.
  int events_fd();
  void deliver_events();

  // How often the kernel has skipped a hook because another run of it was preempted.
  Count skipped_runs();
  // The same, or less by what the last millisecond has added, which saves two system calls.
  Count skipped_runs_lately();
  [[nodiscard]] bool memcg_hook_fires() const;
  [[nodiscard]] KernelCounters counters() const { return object_.counters; }

 private:
  struct Globals;
  struct Closer {
    void operator()(ring_buffer* ring) const;
  };
  struct Unmapper {
    std::size_t bytes;
    void operator()(void* address) const;
  };

  template <typename Record>
  Result<std::span<Record>> map_array(const char* name);
  Status map_totals();
  // Calls `visit` with the address and the entry of each member of any tree.
  Status for_each_member(const std::function<Status(__u64, const tm_member&)>& visit) const;
  Result<std::vector<Fd>> attach(const std::vector<std::string>& hooks) const;
  Status attach();
  void deliver(const tm_event& event, std::size_t bytes) const;

  LoadedObject object_;
  std::unique_ptr<ring_buffer, Closer> ring_;
  int ring_fd_ = -1;
  std::vector<Fd> lasting_links_;
  std::vector<Fd> links_;
  std::vector<std::unique_ptr<void, Unmapper>> mappings_;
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

}  // namespace tidemark
