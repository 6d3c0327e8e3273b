// The watchdog's state, as the API gives it.
#pragma once

#include "daemon/watchdog/watchdog.h"
#include "model/json_text.h"

namespace tidemark {

JsonText describe_conditions(const WatchedJob& job);
// Null unless the job is silenced now.
JsonText describe_silence(const WatchedJob& job, Moment now);
// The open conditions and the latest alerts.
Result<JsonText> describe_alerts(Watchdog& watchdog, const AlertFilter& filter);

// Carries out {"ask": "silence", "for" | "until": ...}, or "unsilence", "accept" or "forget",
// on that owner's job. An error's code is an HTTP status.
Result<Json> answer_change(Watchdog& watchdog, uid_t owner, const Json& question);

}  // namespace tidemark
