// The fleet's tables in the ledger: host reports, and the jobs of queues, which reports also bring.
// Call these functions on the store's thread.
#pragma once

#include <sys/types.h>

#include <set>
#include <span>

#include "batch/fleet/host_report.h"
#include "model/fleet_views.h"
#include "store/ledger/database.h"

namespace tidemark {

inline constexpr Seconds kSampleLife = std::chrono::days(3);

// A worker's source is the key that posted it, or one of these, which no key can be.
inline constexpr const char* kLocalSource = "@local";
inline std::string user_source(uid_t uid) { return fmt::format("@{}", uid); }

// Call this in a transaction. It fails with `too_large` if the source would have too many workers.
Status store_workers(Database& database, const std::string& source,
                     std::span<const BatchJob> workers, Moment now);
// Ends as `lost` the open workers of this host, which an earlier daemon was following.
Status write_off_workers(Database& database, Moment now);

struct QueueFacts {
  std::set<std::string> sources;  // Empty if it has no workers.
  Count waiting = 0;
  std::optional<Moment> oldest_submission;  // Among the workers that wait.
  Count running = 0;
  Count started_last_hour = 0;
  Count started_last_day = 0;
  std::optional<Seconds> median_wait;
  std::optional<Seconds> p90_wait;
  ByName<Count> ended_last_day;
  // Counts the last two days. Workers on a node with no domain are under "".
  ByName<Count> started_by_domain;
  std::optional<PoolSample> sample;  // The newest.
};
using QueueSurvey = std::map<std::string, QueueFacts>;

// Counts the workers of each queue, and deletes those that are too old to count.
Result<QueueSurvey> survey_queues(Database& database, Moment now);

// Stores a report and its jobs, or nothing. It fails with `too_large` if the key has too many jobs.
Status store_report(Database& database, const HostReport& report);
Status forget_reports(Database& database, const std::string& key);

Result<PartsByKey> load_parts(Database& database);
// Gives the key's newest `limit` reports, oldest first.
Result<ReportHistory> report_history(Database& database, const std::string& key, std::size_t limit);
// A point for each reading, oldest first.
Result<std::vector<PoolPoint>> reading_history(Database& database, const std::string& key);

}  // namespace tidemark
