// The watchdog's tables in the ledger.
#pragma once

#include <map>

#include "daemon/watchdog/watched_job.h"
#include "daemon/watchdog/wording.h"
#include "store/ledger/ledger.h"

namespace tidemark {

// With their declarations, timings and states.
Result<std::map<JobKey, WatchedJob>> load_watches(Database& database);
Status save_watch(Database& database, const JobKey& key, const WatchedJob& job);
// Apart, since it is most of a job's state and only a success changes it.
Status save_baseline(Database& database, const JobKey& key, const WatchedJob& job);
// With its baseline and its alerts.
Status delete_watch(Database& database, const JobKey& key);

struct StoredAlert {
  JobKey job;
  std::string id;
  Moment at;
  AlertText text;
  Json run;  // Its size, or null.
};

// Only runs can raise alerts at any rate, so one that has a run trims the job's to 100.
Status save_alert(Database& database, const StoredAlert& alert);
Status prune_alerts(Database& database, Moment before);

struct AlertFilter {
  std::optional<uid_t> owner;
  std::optional<std::string> job;
  std::size_t limit = 100;

  [[nodiscard]] bool admits(const JobKey& key) const {
    return owner.value_or(key.owner) == key.owner && (!job || *job == key.name);
  }
};

// Newest first.
Result<Json> load_alerts(Database& database, const AlertFilter& filter);

}  // namespace tidemark
