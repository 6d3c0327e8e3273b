// A job as the API gives it.
#pragma once

#include "daemon/overview.h"
#include "report/json_text.h"
#include "watchdog/watchdog.h"

namespace tidemark {

// Adds what the ledger's thread knows.
void complete_view(const JobKey& key, JobView& view, Watchdog& watchdog);

// Of a complete view.
JsonText describe_job(const JobKey& key, const JobView& job, Moment now);

}  // namespace tidemark
