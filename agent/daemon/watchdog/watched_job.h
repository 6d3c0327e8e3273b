#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "config/config.h"
#include "config/yaml/fields.h"
#include "model/alert.h"
#include "protocol/requests.h"
#include "store/ledger/database.h"
#include "tidemark/watch.h"

namespace tidemark {

// Reads an object with the configuration's own readers, so that a value means the same in both.
// What is nested more than two levels deep looks empty to them.
Status read_json_fields(const Json& object, std::span<const YamlField> fields);
inline Status read_json_fields(const Json& object, std::initializer_list<YamlField> fields) {
  return read_json_fields(object, std::span(fields));
}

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

// The watchdog's tables in the ledger.

// With their declarations, timings and states.
Result<std::map<JobKey, WatchedJob>> load_watches(Database& database);
Status save_watch(Database& database, const JobKey& key, const WatchedJob& job);
// Apart, since it is most of a job's state and only a success changes it.
Status save_baseline(Database& database, const JobKey& key, const WatchedJob& job);
// With its baseline and its alerts.
Status delete_watch(Database& database, const JobKey& key);

// Only runs can raise alerts at any rate, so one that has a run trims the job's to 100.
Status save_alert(Database& database, const Alert& alert);
Status prune_alerts(Database& database, Moment before);

// Newest first.
Result<std::vector<Alert>> load_alerts(Database& database, const AlertQuery& filter);

}  // namespace tidemark
