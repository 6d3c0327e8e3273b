#pragma once

#include <span>

#include "measure/tree/process_log.h"
#include "measure/tree/thread_log.h"

namespace tidemark {

// Tells one tree's processes and threads apart, from the ring buffer's events and its survivors.
class EventLog {
 public:
  EventLog(const tm_tree& tree, std::size_t kept_processes) : tree_(tree), log_(kept_processes) {}

  void take(const tm_event& event, std::size_t bytes);

  // Adds a task that is still alive. `at_peak` says that the tree is at its `peak` at this moment.
  void take_survivor(const tm_live_task& task, Bytes peak, bool at_peak);

  // What this task has used so far is not the tree's.
  void take_adopted(const tm_live_task& task);
  // Starts a record for the task's process if its birth was missed.
  void start_if_missed(const tm_live_task& task);

  // Leaves the total, the count of births, the quota and the grant for the caller to fill in.
  ThreadReading read_threads(std::span<const tm_live_task> live);

  // Whether a process has gained credentials that the tree's owner lacks.
  [[nodiscard]] bool withheld_any() const { return withheld_; }

  ProcessLog& processes() { return log_; }

 private:
  void take_birth(const tm_birth& birth);
  void take_exec(const tm_exec& exec, std::size_t bytes);
  void take_exit(const tm_exit& exit);
  [[nodiscard]] bool withholds(const tm_live_task& task) const {
    return task.guarded != 0 && tree_.owner != 0;
  }
  ThreadLog::Thread describe(pid_t pid, const tm_thread& thread, const __s64* times);
  // Gives what the space held at the last peak that it knows of.
  PeakShare take_history(ProcessLog::Process& process, const tm_space_history& history) const;

  const tm_tree& tree_;
  ProcessLog log_;
  ThreadLog threads_;
  std::map<std::pair<__u64, __u64>, CpuTimes> used_before_;  // By id and start.
  bool withheld_ = false;
};

}  // namespace tidemark
