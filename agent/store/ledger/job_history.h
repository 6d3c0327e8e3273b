// What the ledger knows of a job besides its runs. Times are Unix time, as format 1 has them.
#pragma once

#include <sys/types.h>

#include <array>
#include <compare>
#include <string>

#include "model/job.h"

namespace tidemark {

// The upper bounds of the histogram of durations, in seconds.
inline constexpr std::array kDurationBounds{1.0, 10.0, 60.0, 300.0, 1800.0, 3600.0, 21600.0};

// What an app's own scheduler says was used. Negative where it has not said.
struct ReportedUse {
  double cpu = -1;
  double memory = -1;
};
JSON_FIELDS(ReportedUse, cpu, memory)

struct RunFigures {
  std::string run_id;
  std::size_t outcome = 0;  // The number of an Outcome.
  double started_at = 0;
  double duration = -1;  // Negative for a run that never started, or whose end is unknown.
  bool measured = false;
  double cpu_user = 0;
  double cpu_system = 0;
  double max_rss = 0;
  double max_memory = 0;
  ReportedUse reported;

  static RunFigures of(const Run& run, Origin origin);
};
JSON_FIELDS(RunFigures, run_id, outcome, started_at, duration, measured, cpu_user, cpu_system,
            max_rss, max_memory, reported)

// The totals of every run that a job ever had, pruned or not.
struct JobTotals {
  std::array<Count, kEnumerators<Outcome>> runs{};
  std::array<Count, kDurationBounds.size() + 1> durations{};
  double duration_sum = 0;
  double cpu_user = 0;
  double cpu_system = 0;
  double peak_rss = 0;
  double peak_memory = 0;
  double last_success_at = 0;
  RunFigures last;  // Its run_id is empty until there is one.
  RunFigures last_measured;
  ReportedUse reported;  // The sum of the CPU time, and the highest memory.
  ReportedUse last_reported;

  // A run that `is_late` is counted, but does not become the last.
  void add(const RunFigures& run, bool is_late = false);
};
JSON_FIELDS(JobTotals, runs, durations, duration_sum, cpu_user, cpu_system, peak_rss, peak_memory,
            last_success_at, last, last_measured, reported, last_reported)

// What the scheduler needs to go on after a restart.
struct JobState {
  bool paused = false;
  double retry_at = 0;  // 0 for no retry.
  int retry_attempt = 0;
};
JSON_FIELDS(JobState, paused, retry_at, retry_attempt)

struct JobHistory {
  JobTotals totals;
  JobState state;
};
JSON_FIELDS(JobHistory, totals, state)

}  // namespace tidemark
