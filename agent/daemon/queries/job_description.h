// A job as the API gives it.
#pragma once

#include "daemon/queries/overview.h"
#include "daemon/watchdog/watchdog.h"
#include "model/json_text.h"

namespace tidemark {

// Adds what the ledger's thread knows.
void complete_view(const JobKey& key, JobView& view, Watchdog& watchdog);

// Of a complete view.
JsonText describe_job(const JobKey& key, const JobView& job, Moment now);

}  // namespace tidemark
