// What alerts and reports say: a run's facts, and a job's conditions in words.
#pragma once

#include "daemon/watchdog/watched_job.h"

namespace tidemark {

// What alerts and reports tell of a run.
struct RunFacts {
  std::optional<ReportedRun> run;  // Its command is one line, and it has no lists.
  std::vector<PeakMaker> peak;     // Largest first.
  std::string stdout_tail;
  std::string stderr_tail;

  static RunFacts of(const Run& run, const KeptOutput& output);
  static RunFacts so_far(const std::string& run_id, const RunSize& size);

  [[nodiscard]] std::optional<AlertRun> size() const;
  [[nodiscard]] Report report(const JobKey& job, ReportEvent event) const;
};

// Words a symptom, as in "its memory peaked at 3.10 GiB, over its budget of 2.00 GiB".
std::string explain(const Symptom& symptom, const WatchedJob& job);

struct AlertText {
  std::string alert;      // A condition, "recovered" or "notice".
  std::string_view verb;  // What follows the job's name.
  std::string detail;
  std::vector<std::string> recovered_from;

  static AlertText opening(const Symptom& symptom, const WatchedJob& job, const RunFacts& run);
  static AlertText recovery(std::span<const Condition> closed, const Expectation& expected);
  static AlertText notice(const std::string& text);

  // Gives the alert on one line, with how big the run was and what made its peak.
  [[nodiscard]] std::string summary(const RunFacts& run) const;
};

}  // namespace tidemark
