// What the ledger knows of a job besides its runs.
#pragma once

#include <sys/types.h>

#include <array>
#include <compare>
#include <optional>
#include <string>

#include "tidemark/run_record.h"

namespace tidemark {

// Who runs a job: the daemon, `agent run --name`, an app's scheduler, the host's cron, or a DAG.
enum class Origin : std::uint8_t { config, cli, bridge, cron, dag };
inline constexpr std::array kOriginNames{"config", "cli", "bridge", "cron", "dag"};
inline const char* name_of(Origin origin) {
  return kOriginNames.at(static_cast<std::size_t>(origin));
}

// Whether the daemon starts such runs itself, each under a shim.
inline bool is_started_by_us(Origin origin) {
  return origin == Origin::config || origin == Origin::dag;
}

// One user's "nightly" is never another's, nor the configuration's.
struct JobKey {
  uid_t owner = 0;
  Origin origin = Origin::config;
  std::string name;

  auto operator<=>(const JobKey&) const = default;
};

inline constexpr std::array kOutcomeNames{"success",   "failure", "timeout",
                                          "cancelled", "skipped", "interrupted"};
// The upper bounds of the histogram of durations, in seconds.
inline constexpr std::array kDurationBounds{1.0, 10.0, 60.0, 300.0, 1800.0, 3600.0, 21600.0};

// What an app's own scheduler says was used. Negative where it has not said.
struct ReportedUse {
  double cpu = -1;
  double memory = -1;
};

// Times are Unix time.
struct RunFigures {
  std::string run_id;
  std::size_t outcome = 0;  // Its place in kOutcomeNames.
  double started_at = 0;
  double duration = -1;  // Negative for a run that never started, or whose end is unknown.
  bool measured = false;
  double cpu_user = 0;
  double cpu_system = 0;
  double max_rss = 0;
  double max_memory = 0;
  ReportedUse reported;
};

// Over every run that there ever was, pruned or not.
struct JobTotals {
  std::array<Count, kOutcomeNames.size()> runs{};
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

  // One that `is_late` is counted, but does not become the last.
  void add(const RunFigures& run, bool is_late = false);
};

// What the scheduler needs to go on after a restart. Times are Unix time, and 0 for none.
struct JobState {
  bool paused = false;
  double retry_at = 0;
  int retry_attempt = 0;
};

struct JobHistory {
  JobTotals totals;
  JobState state;
};

}  // namespace tidemark
