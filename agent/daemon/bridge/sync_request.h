// The body of a sync, and what it means for each job.
#pragma once

#include "base/json.h"
#include "daemon/watchdog/watched_job.h"

namespace tidemark {

struct SyncedJob {
  std::string name;
  Declaration declaration;      // Its schedule, zone and options. It is valid.
  std::string why_unscheduled;  // Where the scheduler has a schedule for it, and we have none.
  std::string disputed;         // The schedule, if that is because we do not read it as meant.
};

struct SyncRequest {
  std::string integration;
  Moment as_of;
  std::vector<SyncedJob> jobs;

  static Result<SyncRequest> read(const Json& body, Moment now);
};

}  // namespace tidemark
