#pragma once

#include "accounting/process_log.h"
#include "tidemark/bpf_records.h"

namespace tidemark {

// Tells one tree's processes apart, from the ring buffer's events and its survivors.
class EventLog {
 public:
  EventLog(const tm_tree& tree, std::size_t kept_processes) : tree_(tree), log_(kept_processes) {}

  void take(const tm_event& event, std::size_t bytes);

  // A task that is still alive. `peak` is the tree's; `at_peak` says that it stands there now.
  void take_survivor(const tm_live_task& task, Bytes peak, bool at_peak);

  // Whether a process has gained credentials that the tree's owner lacks.
  [[nodiscard]] bool withheld_any() const { return withheld_; }

  ProcessLog& processes() { return log_; }

 private:
  void take_birth(const tm_birth& birth);
  void take_exec(const tm_exec& exec, std::size_t bytes);
  void take_exit(const tm_exit& exit);
  // Gives what the space held at the last peak that it knows of.
  PeakShare take_history(ProcessLog::Process& process, const tm_space_history& history) const;

  const tm_tree& tree_;
  ProcessLog log_;
  bool withheld_ = false;
};

}  // namespace tidemark
