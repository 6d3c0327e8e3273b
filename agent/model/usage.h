// What is read of a process tree before it becomes a record, and the settings for reading it.
#pragma once

#include <map>

#include "model/record.h"

namespace tidemark {

struct SeriesOptions {
  static constexpr Seconds kShortestInterval{0.1};
  static constexpr std::size_t kLongestHistory = 2000;

  Seconds interval{1};
  std::size_t history = 240;  // With 0 there is no series.
};
JSON_FIELDS(SeriesOptions, interval, history)

// The memory limit is not among these, since the tree keeps it itself: see TreeOptions.
struct Limits {
  std::optional<Seconds> timeout;
  std::optional<Seconds> cpu_time;
  Seconds kill_after{5};  // From a timeout's SIGTERM to SIGKILL.
};
JSON_FIELDS(Limits, timeout, cpu_time, kill_after)

struct Peaks {
  Bytes rss = 0;
  Bytes memory = 0;

  void raise_to(const Peaks& other) {
    rss = std::max(rss, other.rss);
    memory = std::max(memory, other.memory);
  }
};
JSON_FIELDS(Peaks, rss, memory)

struct Reading {
  Seconds at{};
  Seconds cpu{};  // Since the start.
  Peaks peaks;    // Since the reading before.
};
JSON_FIELDS(Reading, at, cpu, peaks)

struct CpuTimes {
  Seconds run{};
  Seconds system{};  // The part of `run` that was in the kernel.
  Seconds wait{};    // Runnable, but not running.

  CpuTimes& operator+=(const CpuTimes& more) {
    return *this = {run + more.run, system + more.system, wait + more.wait};
  }
  // Stops at zero. The kernel's part is an estimate, which can move either way between readings.
  CpuTimes operator-(const CpuTimes& earlier) const {
    const Seconds since = std::max(run - earlier.run, Seconds::zero());
    return {since, std::clamp(system - earlier.system, Seconds::zero(), since),
            std::max(wait - earlier.wait, Seconds::zero())};
  }
  CpuTimes operator*(double factor) const { return {run * factor, system * factor, wait * factor}; }
};
JSON_FIELDS(CpuTimes, run, system, wait)

// The ratio of two times, or 0 if the whole is 0.
inline double part_of(Seconds part, Seconds whole) {
  return whole > Seconds::zero() ? part / whole : 0;
}

struct ThreadRecord {
  int tid = 0;
  int pid = 0;
  std::string name;
  std::string program;
  Seconds start{};  // A tid can be reused; a tid and a start together cannot.
  std::optional<Seconds> end;
  CpuTimes used;
};
JSON_FIELDS(ThreadRecord, tid, pid, name, program, start, end, used)

// Whether a thread lived long enough, within `span`, to be listed by itself.
inline bool is_long_lived(Seconds life, Seconds span) { return life >= span / 10; }

// How many CPUs a run may use, by each thing that can limit it.
struct CpuLimits {
  std::optional<double> affinity;
  std::optional<double> quota;
  std::optional<double> grant;
};
JSON_FIELDS(CpuLimits, affinity, quota, grant)

// What a tree's threads had used by one moment. Verdicts are made from these.
struct ThreadReading {
  Seconds at{};
  CpuTimes total;  // Of all threads, listed or not.
  bool counts_waits = false;
  Count born = 0;
  Count alive = 0;
  std::vector<ThreadRecord> threads;        // Those that may be long-lived.
  std::map<std::string, Seconds> unlisted;  // The run time of the rest, by program.
  CpuLimits limits;
};
JSON_FIELDS(ThreadReading, at, total, counts_waits, born, alive, threads, unlisted, limits)

// The RSS that a running process has now.
struct ResidentSet {
  Count process_id = 0;
  Bytes bytes = 0;
};
JSON_ROW(ResidentSet, process_id, bytes)

// What a source has counted of a tree. The Meter works out the other fields of Resources.
struct TreeUsage : Resources {
  // When the root process and the last process ended, if the source has seen that.
  std::optional<Seconds> root_end;
  std::optional<Seconds> tree_end;
  ThreadReading thread_reading;
  std::vector<ResidentSet> resident;  // Only from Tree::peek().
  Count lost_events = 0;

  [[nodiscard]] Seconds cpu_total() const {
    return cpu_user_seconds.value_or(Seconds()) + cpu_system_seconds.value_or(Seconds());
  }
};
JSON_EXTENDS(TreeUsage, (Resources), root_end, tree_end, thread_reading, resident, lost_events)

}  // namespace tidemark
