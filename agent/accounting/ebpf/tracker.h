#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "accounting/ebpf/kernel_types.h"
#include "accounting/ebpf/program_loader.h"
#include "accounting/source.h"
#include "base/files.h"
#include "tidemark/bpf_records.h"

struct ring_buffer;
struct tracker_bpf;

namespace tidemark {

// The BPF object, loaded and attached for as long as this lives. It speaks in the records of
// bpf_records.h, and keeps libbpf from the rest of the agent.
class Tracker {
 public:
  using EventHandler = std::function<void(const tm_event& event, std::size_t bytes)>;

  static Result<std::unique_ptr<Tracker>> load(const SourceOptions& options);

  // These are the kernel's own copies, and change under the reader.
  [[nodiscard]] tm_tree& tree(__u32 handle) const { return trees_[handle & TM_INDEX_MASK]; }
  [[nodiscard]] std::span<tm_peaks> peaks(__u32 handle) const {
    return peaks_.subspan((handle & TM_INDEX_MASK) * cpus_, cpus_);
  }

  // Gives the handle of a fresh tree, whose events go to `handler`.
  Result<__u32> open_tree(__s64 memory_limit, EventHandler handler);
  void close_tree(__u32 handle);

  // While armed, a thread's next child process becomes the tree's root.
  Status arm(pid_t tid, __u32 handle);
  void disarm(pid_t tid);
  // Takes a thread's folder in /proc, and its process's share of the anonymous pages that it maps.
  // Says whether the thread is new to the tree.
  Result<bool> adopt(const Fd& thread, __u32 handle, Bytes held_pages);

  Result<std::vector<tm_live_task>> live_tasks(__u32 handle) const;

  // Readable when events pile up, a tree empties or a limit is crossed. -1 if events are lost.
  int events_fd();
  void deliver_events();

  // How often the kernel has skipped a hook because another run of it was preempted.
  [[nodiscard]] Count skipped_runs() const;
  [[nodiscard]] bool memcg_hook_fires() const;
  [[nodiscard]] const KernelTypes& kernel() const { return kernel_; }

 private:
  struct Closer {
    void operator()(tracker_bpf* object) const;
    void operator()(ring_buffer* ring) const;
  };
  struct Unmapper {
    std::size_t bytes;
    void operator()(void* address) const;
  };

  Tracker() = default;
  Status open(const SourceOptions& options);
  void choose_hooks(const SourceOptions& options);
  void size_maps(unsigned trees);
  Status attach();
  template <typename Record>
  Result<std::span<Record>> map_array(int fd, std::size_t count);
  void deliver(const tm_event& event, std::size_t bytes) const;

  KernelTypes kernel_;
  std::size_t cpus_ = 0;
  std::unique_ptr<tracker_bpf, Closer> object_;
  std::unique_ptr<ring_buffer, Closer> ring_;
  LoadedPrograms programs_;
  std::vector<Fd> links_;
  std::vector<std::unique_ptr<void, Unmapper>> mappings_;
  std::span<tm_tree> trees_;
  std::span<tm_peaks> peaks_;
  std::vector<EventHandler> handlers_;  // By a tree's index.
  __u32 generation_ = 0;
};

}  // namespace tidemark
