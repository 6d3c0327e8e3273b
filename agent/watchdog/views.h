// The watchdog's state, as the API gives it.
#pragma once

#include "watchdog/watchdog.h"

namespace tidemark {

Json describe_conditions(const WatchedJob& job);
// Null unless the job is silenced now.
Json describe_silence(const WatchedJob& job, Moment now);
// The open conditions and the latest alerts.
Result<Json> describe_alerts(Watchdog& watchdog, const AlertFilter& filter);

// Carries out {"ask": "silence", "for" | "until": ...} or {"ask": "unsilence"} on that owner's job.
// An error's code is an HTTP status.
Result<Json> answer_silence(Watchdog& watchdog, uid_t owner, const Json& question);

}  // namespace tidemark
