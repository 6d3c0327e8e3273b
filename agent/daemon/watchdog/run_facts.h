// What alerts and reports tell of a run.
#pragma once

#include "model/alert.h"
#include "model/job.h"
#include "model/report.h"

namespace tidemark {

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

// As the watchdog's rules take it.
EndedRun as_ended(const Run& run);

}  // namespace tidemark
