// Reads and checks the bodies of the bridge's requests. Nothing here changes any state.
#pragma once

#include "daemon/watchdog/declaration.h"
#include "model/job.h"

namespace tidemark {

struct SyncedJob {
  std::string name;
  Declaration declaration;      // It has passed read_declaration().
  std::string why_unscheduled;  // Set if the scheduler has a schedule, and we have none.
  std::string disputed;         // The schedule, if we and the scheduler read it differently.
};

// A scheduler's list of all its jobs.
struct SyncRequest {
  std::string integration;
  Moment as_of;
  std::vector<SyncedJob> jobs;

  static Result<SyncRequest> read(const Json& body, Moment now);
};

struct RunStart {
  Moment at;
  std::string trigger = "bridge";
  int attempt = 1;
  std::string firing;  // The scheduler's own name for the run, by which a recovery refers to it.

  static RunStart of(const OpenRun& run);
  [[nodiscard]] OpenRun as_open(const std::string& run_id) const;
};
JSON_FIELDS(RunStart, trigger, attempt, firing)  // These are stored as OpenRun::note.

struct ReportedEnd {
  Outcome outcome = Outcome::failure;
  RunSize size;
  std::optional<std::string> error;
  std::optional<std::string> output;
};

// What an app says of a run, as it opens or closes.
struct RunReport {
  RunStart start;
  std::string recovers;  // The firing whose node died.
  ReportedEnd end;

  static Result<RunReport> read_open(const Json& body, Moment now);
  // What the body leaves out is taken from `opened`, which may be null.
  static Result<RunReport> read_close(const Json& body, const OpenRun* opened, Moment now);
};

// Makes a run's record, which has only the figures that were reported.
Run reported_record(const std::string& run_id, const RunStart& start, const ReportedEnd& end);

}  // namespace tidemark
