// The one record of a run. What could not be measured is empty, never zero.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/pool_grant.h"

namespace tidemark {

using Seconds = std::chrono::duration<double>;
using Bytes = std::uint64_t;
using Count = std::uint64_t;

// One bucket of the series. Times within a run count from its start.
struct SeriesPoint {
  Seconds until{};
  double cpu_percent = 0;
  Bytes max_rss = 0;
  Bytes max_memory = 0;
};

struct ProcessRecord {
  Count id = 0;  // In order of birth, from 1. Unlike a pid it is never reused.
  Count parent_id = 0;
  int pid = 0;
  int parent_pid = 0;
  std::string name;
  std::string command;
  Seconds start{};
  std::optional<Seconds> end;  // Empty for a survivor.
  std::optional<int> wait_status;
  bool oom_killed = false;
  Seconds cpu{};
  Bytes max_rss = 0;
  Bytes max_memory = 0;
  Bytes peak_share = 0;  // Its part of the tree's peak memory.
  Bytes rss = 0;         // Now, while it runs.
};

// All the processes of one name, those left out of the list of processes too.
struct ProgramRecord {
  std::string name;
  Count processes = 0;
  Seconds cpu{};
  Bytes max_rss = 0;  // Of its largest process.
  Bytes peak_share = 0;
};

struct CpuTimes {
  Seconds run{};
  Seconds system{};  // The part of `run` that was in the kernel.
  Seconds wait{};    // Runnable, but not running.
};

struct ThreadRecord {
  int tid = 0;
  int pid = 0;
  std::string name;
  std::string program;
  Seconds start{};  // With `tid`, this tells it from any other.
  std::optional<Seconds> end;
  CpuTimes used;
};

// How many CPUs a run may use, by each thing that can limit it.
struct CpuLimits {
  std::optional<double> affinity;
  std::optional<double> quota;
  std::optional<double> grant;
};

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

struct RssParts {
  Bytes anon = 0;
  Bytes file = 0;
  Bytes shmem = 0;
};

struct Resources {
  std::string source;
  // Why the totals may be wrong, each with its remedy. They are exact when there is no reason.
  std::vector<std::string> inexact_reasons;
  std::vector<std::string> notes;  // What else the reader should know.

  Seconds cpu_user{};
  Seconds cpu_system{};
  std::optional<Seconds> run_queue_wait;

  Bytes max_memory = 0;
  std::optional<Seconds> max_memory_at;
  Bytes max_memory_shared = 0;  // The part of that peak which was shared memory.
  Bytes max_rss = 0;
  std::optional<Seconds> max_rss_at;
  std::optional<RssParts> max_rss_parts;
  Bytes max_process_rss = 0;
  Bytes max_mapped = 0;
  Bytes max_page_tables = 0;
  Bytes suggested_memory = 0;

  Count processes = 0;
  Count survivors = 0;
  Count minor_faults = 0;
  Count major_faults = 0;
  std::optional<Count> threads;
  std::optional<Count> voluntary_switches;
  std::optional<Count> involuntary_switches;
  std::optional<Bytes> read;
  std::optional<Bytes> written;
  std::optional<Bytes> storage_read;
  std::optional<Bytes> storage_written;
  std::optional<Count> oom_kills;

  // When the root ended, and the last process, if they have and the kernel has told.
  std::optional<Seconds> root_end;
  std::optional<Seconds> tree_end;

  Count samples = 0;
  std::vector<SeriesPoint> series;

  std::vector<ProgramRecord> programs;       // Most CPU first.
  std::vector<ProcessRecord> top_processes;  // In order of birth.
  ThreadReading thread_reading;
  Count lost_events = 0;
  bool detail_complete = false;  // Whether every process was seen from its birth to its end.

  [[nodiscard]] Seconds cpu_total() const { return cpu_user + cpu_system; }
  [[nodiscard]] bool exact() const { return inexact_reasons.empty(); }
};

enum class Outcome : std::uint8_t { success, failure, timeout, cancelled, skipped, interrupted };
enum class Limit : std::uint8_t { timeout, max_cpu_time, max_memory };

struct JobserverUse {
  Count slots = 0;
  Bytes budget = 0;
  Count most_jobs = 1;    // That had a token at once, or needed none.
  Bytes largest_job = 0;  // As sampled.
  Seconds withheld{};     // For how long a free slot was not offered.
};

struct RunRecord {
  std::vector<std::string> command;
  Outcome outcome = Outcome::success;
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<Limit> limit;        // The one that ended the tree.
  std::optional<std::string> error;  // Why the command did not start, or was not measured.
  std::chrono::system_clock::time_point started_at;
  Seconds duration{};
  std::optional<Resources> resources;
  std::optional<PoolGrant> grant;
  std::optional<JobserverUse> jobserver;
};

}  // namespace tidemark
