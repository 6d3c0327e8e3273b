#pragma once

#include <deque>
#include <set>

#include "base/json.h"
#include "base/result.h"
#include "daemon/bridge/app.h"
#include "model/job.h"
#include "tidemark/watch.h"

namespace tidemark {

// What an app says of a run, as it opens or closes.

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

struct RunName {
  JobKey job;
  std::string id;

  auto operator<=>(const RunName&) const = default;
};

// Takes the reports of runs, in any order and any number of times. Each says whether it was news.
class ReportedRuns {
 public:
  Result<bool> open(App& app, const RunName& run, const Json& body);
  Result<bool> close(App& app, const RunName& run, const Json& body);
  Result<bool> take_back(App& app, const RunName& run, const Json& body);

 private:
  // The latest, so that an open which comes late or again does not bring one back.
  std::set<RunName> taken_back_;
  std::deque<RunName> in_order_;
};

}  // namespace tidemark
