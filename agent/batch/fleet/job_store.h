// Queues' workers in the ledger. These are for its thread, and times are Unix time.
#pragma once

#include <sys/types.h>

#include <set>
#include <span>

#include "batch/batch_job.h"
#include "batch/tally.h"
#include "store/ledger/database.h"

namespace tidemark {

inline constexpr double kHourSeconds = 3600;
inline constexpr double kDaySeconds = 24 * kHourSeconds;
inline constexpr double kSampleLife = 3 * kDaySeconds;

// A worker's source is the key that posted it, or one of these, which no key can be.
inline constexpr const char* kLocalSource = "@local";
inline std::string user_source(uid_t uid) { return fmt::format("@{}", uid); }

// Inside a transaction. An error's code is E2BIG if the source would have too many.
Status store_workers(Database& database, const std::string& source,
                     std::span<const QueueWorker> workers, double now);
// Ends as `lost` the open workers of this host, which an earlier daemon was following.
Status write_off_workers(Database& database, double now);

struct QueueFacts {
  std::set<std::string> sources;  // Empty if it has no workers.
  Count waiting = 0;
  std::optional<double> oldest_submission;  // Of those that wait.
  Count running = 0;
  Count started_last_hour = 0;
  Count started_last_day = 0;
  std::optional<double> median_wait;
  std::optional<double> p90_wait;
  ByName<Count> ended_last_day;

  // Of the last two days. Those on a node with no domain are under "".
  ByName<Count> started_by_domain;

  Json sample;  // The newest.
  double sampled_at = 0;
};
using QueueSurvey = std::map<std::string, QueueFacts>;

// It also forgets what is too old to count.
Result<QueueSurvey> survey_queues(Database& database, double now);

}  // namespace tidemark
