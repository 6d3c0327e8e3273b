// The watchdog's rules: what is wrong with one job, and what to say about it. Each function
// changes nothing but the state that it is given, and is told the time.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tidemark/schedule.h"
#include "tidemark/watch_rules.h"

namespace tidemark {

inline constexpr Seconds kEarliestStart{60};  // Before its due time.
inline constexpr Seconds kUnseenRunIsStuck{3600};
inline constexpr std::size_t kBaselineRuns = 20;
inline constexpr std::size_t kSmallestBaseline = 5;
// A run within these is never too slow or too large for its baseline.
inline constexpr Seconds kDurationFloor{10};
inline constexpr Seconds kCpuFloor{10};
inline constexpr Bytes kMemoryFloor = Bytes{64} << 20;

enum class Condition : std::uint8_t { missed, failed, stuck, slow, too_short, over_budget };
inline constexpr std::array kConditionNames{"missed", "failed",    "stuck",
                                            "slow",   "too_short", "over_budget"};
inline const char* name_of(Condition condition) {
  return kConditionNames.at(static_cast<std::size_t>(condition));
}

// Why a condition is open. `value` went past `limit`: both are seconds, bytes or a count, except
// that the value of `overdue` is the due time. The numbers of these are stored.
struct Symptom {
  enum class Cause : std::uint8_t {
    overdue,
    failures,
    expect,
    still_running,
    max_duration,
    usual_duration,
    min_duration,
    cpu_budget,
    usual_cpu,
    memory_budget,
    usual_memory
  };

  Cause cause = Cause::overdue;
  double value = 0;
  double limit = 0;
  std::string run_id;
  Moment since;
  bool alerted = false;

  [[nodiscard]] Condition condition() const;
  // Whether `limit` comes from the job's earlier runs, and not from its rules.
  [[nodiscard]] bool is_from_baseline() const;
};

struct OpenRun {
  std::string id;
  Moment started_at;
  // A live tree of our own: it has surely started, and its end will not go unnoticed. Any other is
  // only reported, and may yet be taken back.
  bool seen = false;
  std::string note;          // For whoever reported it.
  bool written_off = false;  // It was stuck, and a later run has since succeeded.
};

// What is not known is empty.
struct RunSize {
  std::optional<double> seconds;
  std::optional<double> cpu_seconds;
  std::optional<double> memory_bytes;
};

struct EndedRun {
  std::string id;
  Outcome outcome = Outcome::success;
  Moment started_at;
  RunSize size;
  bool lacks_expected = false;
};

struct WatchState {
  std::optional<Moment> awaited;  // The earliest due time that no start has answered.
  Moment latest_start;
  Moment latest_judged;  // The start of that run.
  int failures_in_a_row = 0;
  // The baseline: the latest successes that were within it, oldest first.
  std::vector<RunSize> successes;
  std::optional<RunSize> regression;  // The last success, if it was not.
  std::vector<OpenRun> running;
  std::vector<Symptom> open;      // At most one for each condition.
  std::vector<Condition> mended;  // Alerted and closed, with the recovery still to be told.
  bool recovery_is_due = false;
  std::optional<Moment> silenced_until;

  [[nodiscard]] bool is_silenced(Moment now) const { return silenced_until > now; }
};

struct Expectation {
  WatchRules rules;
  std::optional<Schedule> schedule;  // Without one the job is never missed.
};

// We cannot know the phase of another scheduler's "every", so that counts from `time`.
std::optional<Moment> due_after(const Schedule& schedule, Moment time);

// For a schedule that is new, changed or gone. Nothing that was due before now is awaited.
void reschedule(WatchState& state, const Expectation& expected, Moment now);

// Says whether the run is new.
bool note_start(WatchState& state, const Expectation& expected, OpenRun run);
// A run need not have been started first. One that ended before the last judged one began tells
// nothing about the job's health today.
void note_end(WatchState& state, const Expectation& expected, const EndedRun& run, Moment now);
// As if it had never started. Says whether it was open.
bool take_back(WatchState& state, const Expectation& expected, const std::string& run_id,
               Moment now);

// Opens what only the passing of time can. Says whether it changed the state.
bool check_time(WatchState& state, const Expectation& expected, Moment now);

// Takes the last success as the job's new level, and closes what the baseline had opened. Gives
// those conditions.
std::vector<Condition> accept_regression(WatchState& state);

// Closes every condition, for a job that is no more.
void close_all(WatchState& state);

struct Alerts {
  std::vector<Condition> recovered_from;  // To be told first.
  std::vector<Symptom> opened;

  [[nodiscard]] bool empty() const { return recovered_from.empty() && opened.empty(); }
};

// What has not been told yet. A silence holds it back, and what closes meanwhile is never told.
Alerts take_alerts(WatchState& state, Moment now);

}  // namespace tidemark
