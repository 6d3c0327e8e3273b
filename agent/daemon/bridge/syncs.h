#pragma once

#include <map>

#include "daemon/bridge/app.h"
#include "protocol/requests.h"

namespace tidemark {

// Makes an app's jobs what its schedulers say that they are.
class Syncs {
 public:
  // All or nothing. One that is older than the last of its integration changes nothing.
  Result<SyncReply> take(App& app, const Json& body);

 private:
  std::map<std::string, std::map<std::string, Moment>> latest_;  // By app and integration.
};

}  // namespace tidemark
