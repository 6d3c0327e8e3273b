// Conditions and alerts in words.
#pragma once

#include "daemon/watchdog/run_facts.h"
#include "daemon/watchdog/watched_job.h"

namespace tidemark {

// Such as "its memory peaked at 3.10 GiB, over its budget of 2.00 GiB".
std::string explain(const Symptom& symptom, const WatchedJob& job);

struct AlertText {
  std::string alert;      // A condition, "recovered" or "notice".
  std::string_view verb;  // What follows the job's name.
  std::string detail;
  std::vector<std::string> recovered_from;

  static AlertText opening(const Symptom& symptom, const WatchedJob& job, const RunFacts& run);
  static AlertText recovery(std::span<const Condition> closed, const Expectation& expected);
  static AlertText notice(const std::string& text);

  // All of it on one line, with how big the run was and what made its peak.
  [[nodiscard]] std::string summary(const RunFacts& run) const;
};

}  // namespace tidemark
