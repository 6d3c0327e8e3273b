// Follows the processes and threads of a tree from one sample of /proc to the next.
#pragma once

#include <list>

#include "measure/proc/memory_estimate.h"
#include "measure/tree/process_log.h"
#include "measure/tree/thread_log.h"

namespace tidemark {

// The processes of a sampled tree, and the CPU time of all that were ever in it.
//
// A child that is waited for hands its time to its parent, to the tick. One that is not takes its
// time with it. So a member's ended children count for the larger of what /proc says and what they
// were last seen with: the first is complete for those waited for, and none counts twice.
class Census {
 public:
  struct Member {
    ProcessStat stat;
    SampledSpace space;
    Seconds cpu_before{};         // What it had used when it was adopted.
    Usage ended_children;         // As last seen.
    std::optional<Usage> reaped;  // What wait4 gave us for it.
    Bytes most_mapped = 0;
    Bytes high_water_before = 0;

    [[nodiscard]] Usage total() const;
  };

  Census(const Procfs& procfs, ProcessLog& log) : procfs_(procfs), log_(log) {}

  // `adopted` leaves out what the process has used so far.
  void add(pid_t pid, Seconds at, bool adopted);
  void reaped(pid_t pid, const Usage& usage);
  // Reads every member anew, lets go of those that are gone, and adds their new children.
  void refresh(Seconds at);

  [[nodiscard]] bool has(pid_t pid) const { return by_pid_.contains(pid); }
  Member* find(pid_t pid);
  std::list<Member>& members() { return members_; }
  [[nodiscard]] Usage total() const;
  [[nodiscard]] Count seen() const { return seen_; }

 private:
  [[nodiscard]] std::optional<ProcessStat> read(pid_t pid) const;
  void log(const Member& member, bool new_program);

  const Procfs& procfs_;
  ProcessLog& log_;
  std::list<Member> members_;  // Parents come before their children.
  std::unordered_map<pid_t, Member*> by_pid_;
  Usage ended_;
  Usage before_;
  Count seen_ = 0;
};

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
  void end_missing(Threads& gone, Seconds unexplained, Seconds at);

  const Procfs& procfs_;
  Threads live_;
  ThreadLog log_;
  Seconds tree_cpu_{};
  Seconds wait_{};
  Count born_ = 0;
  bool counts_waits_ = false;
};

}  // namespace tidemark
