#pragma once

#include <map>

#include "base/json.h"
#include "daemon/bridge/app.h"
#include "daemon/watchdog/watched_job.h"
#include "protocol/requests.h"

namespace tidemark {

// The body of a sync, and what it means for each job.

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

// Makes an app's jobs what its schedulers say that they are.
class Syncs {
 public:
  // All or nothing. One that is older than the last of its integration changes nothing.
  Result<SyncReply> take(App& app, const Json& body);

 private:
  std::map<std::string, std::map<std::string, Moment>> latest_;  // By app and integration.
};

}  // namespace tidemark
