#pragma once

#include <map>

#include "measure/proc/census.h"
#include "measure/tree/thread_log.h"

namespace tidemark {

// The threads of a sampled tree.
//
// A thread takes its counters with it when it ends. So those that are gone at a sample are taken to
// have gone on at their last rate: for no longer than they had lived, and only as far as the tree
// used time that no living thread accounts for.
class ThreadCensus {
 public:
  explicit ThreadCensus(const Procfs& procfs) : procfs_(procfs) {}

  // Leaves out what the process's threads have used so far.
  void adopt(pid_t pid, Seconds at);
  // `census` must be fresh.
  void sample(Census& census, Seconds at);

  [[nodiscard]] ThreadReading read(const Usage& total) const;

 private:
  struct Followed {
    ThreadLog::Thread thread;
    CpuTimes counters;  // As last read.
    CpuTimes rate;      // For each second before that.
    Seconds read_at{};
  };
  using Threads = std::map<std::pair<pid_t, Count>, Followed>;  // By id and start.

  Followed follow(pid_t pid, const ThreadStat& stat, Seconds start);
  CpuTimes advance(Followed& followed, const ThreadStat& stat, Seconds at);
  void bury(Threads& gone, Seconds unexplained, Seconds at);

  const Procfs& procfs_;
  Threads live_;
  ThreadLog log_;
  Seconds tree_cpu_{};
  Seconds wait_{};
  Count born_ = 0;
  bool counts_waits_ = false;
};

}  // namespace tidemark
