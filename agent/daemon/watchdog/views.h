// The watchdog's operations, which the daemon and `agent check` both carry out.
#pragma once

#include "daemon/watchdog/watchdog.h"
#include "daemon/watchdog/watched_job.h"
#include "model/job_views.h"
#include "protocol/requests.h"

namespace tidemark {

std::vector<OpenCondition> describe_conditions(const WatchedJob& job);
// Nothing unless the job is silenced now.
std::optional<Moment> silenced_until(const WatchedJob& job, Moment now);

Result<AlertList> list_alerts(Watchdog& watchdog, AlertQuery query);
Result<JobChange> silence_job(Watchdog& watchdog, const SilenceRequest& request);
Result<JobChange> unsilence_job(Watchdog& watchdog, const JobQuery& query);
Result<JobChange> accept_level(Watchdog& watchdog, const JobQuery& query);
Result<JobChange> forget_job(Watchdog& watchdog, const JobQuery& query);

// The job that a query's name means.
Result<JobKey> resolve_job(const Watchdog& watchdog, const JobQuery& query);

}  // namespace tidemark
