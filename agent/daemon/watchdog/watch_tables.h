// The watchdog's tables in the ledger.
#pragma once

#include <map>

#include "daemon/watchdog/watched_job.h"
#include "model/alert.h"
#include "protocol/requests.h"
#include "store/ledger/database.h"

namespace tidemark {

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
