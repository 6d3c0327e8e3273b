// What an app says of a run, as it opens or closes.
#pragma once

#include "base/json.h"
#include "base/result.h"
#include "model/job.h"
#include "tidemark/watch.h"

namespace tidemark {

struct RunStart {
  Moment at;
  std::string trigger = "bridge";
  int attempt = 1;
  std::string firing;  // The scheduler's own name for it, which a recovery gives.

  static RunStart of(const OpenRun& run);
  [[nodiscard]] OpenRun as_open(const std::string& run_id) const;
};
JSON_FIELDS(RunStart, trigger, attempt, firing)  // They are the note of the open run.

struct ReportedEnd {
  Outcome outcome = Outcome::failure;
  RunSize size;
  std::optional<std::string> error;
  std::optional<std::string> output;
};

struct RunReport {
  RunStart start;
  std::string recovers;  // The firing whose node died.
  ReportedEnd end;

  static Result<RunReport> read_open(const Json& body, Moment now);
  // What the body leaves out is taken from `opened`, which may be null.
  static Result<RunReport> read_close(const Json& body, const OpenRun* opened, Moment now);
};

// A record like any other, which has only the figures that were reported.
Run reported_record(const std::string& run_id, const RunStart& start, const ReportedEnd& end);

}  // namespace tidemark
