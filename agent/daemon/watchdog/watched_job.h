#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "tidemark/watch.h"

namespace tidemark {

// A job as the scheduler that runs it describes it.
struct Declaration {
  std::string schedule;  // Empty for none. "every" counts from the last start.
  std::string zone;      // Empty for the host's.
  // On top of the configuration's defaults, and written as there: grace, failuresBeforeAlert,
  // expect, stuckAfter, maxDuration, minDuration and budget.
  RawJson options{"{}"};
  std::vector<std::string> tags;
  RawJson details;  // The declarer's own. It is stored, and shown in the API.

  bool operator==(const Declaration&) const = default;
};
JSON_ROW(Declaration, schedule, zone, options, tags, details)

// The details of a job that is a line of a host's crontab.
struct CrontabDetails {
  std::string file;
  int line = 0;
  std::string user;
  Arguments command;
};
JSON_FIELDS(CrontabDetails, file, line, user, command)

// The declaration's schedule, and its options on top of `defaults`.
Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults);

struct WatchedJob {
  // Its reporters, and the rights of a shell among them. A job with no entry has the defaults.
  std::shared_ptr<const JobConfig> config;
  bool has_entry = false;  // In the configuration.
  std::optional<Declaration> declaration;
  bool paused = false;
  Expectation expected;
  std::string timing;  // The schedule and zone for which `state` awaits a start.
  WatchState state;

  // Whether anything but its past runs says that there is such a job.
  [[nodiscard]] bool is_defined() const { return has_entry || declaration; }
};

}  // namespace tidemark
