// What the watchdog knows of one job, and the ledger's tables that keep it and its alerts.
#pragma once

#include "config/config.h"
#include "daemon/watchdog/declaration.h"
#include "model/alert.h"
#include "protocol/requests.h"
#include "store/ledger/database.h"

namespace tidemark {

struct WatchedJob {
  // Has the reporters, and whom a shell reporter runs as. A job with no entry has the defaults.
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

// Gives the jobs with their declarations, timings and states.
Result<std::map<JobKey, WatchedJob>> load_watches(Database& database);
Status save_watch(Database& database, const JobKey& key, const WatchedJob& job);
// The baseline is saved apart, since it is most of a job's state and only a success changes it.
Status save_baseline(Database& database, const JobKey& key, const WatchedJob& job);
// Also deletes the job's baseline and its alerts.
Status delete_watch(Database& database, const JobKey& key);

// An alert about a run also trims the job's alerts to 100, since only runs can raise a flood.
Status save_alert(Database& database, const Alert& alert);
Status prune_alerts(Database& database, Moment before);
// Newest first.
Result<std::vector<Alert>> load_alerts(Database& database, const AlertQuery& filter);

}  // namespace tidemark
