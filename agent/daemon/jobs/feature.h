// How a part of the daemon joins the core that runs jobs.
#pragma once

#include <memory>
#include <vector>

#include "config/config.h"
#include "daemon/peer.h"

namespace tidemark {

class Archive;
class Exposition;
class Gateway;
class Jobs;
class Measuring;
class Reporting;
class Runs;
class StateFolder;
struct RunHeader;

// What a feature may use. All of it outlives the feature.
struct Core {
  EventLoop& loop;
  Archive& archive;
  Measuring& measuring;
  Runs& runs;
  Jobs& jobs;
  Gateway& gateway;
  Reporting& reporting;
  const StateFolder& state;
  const std::string& agent;  // The path of that program.
};

// Who asks. For HTTP, which the gateway has authorised, it is the daemon's own user with no peer.
struct Caller {
  uid_t uid = 0;
  pid_t pid = 0;
  Peer* peer = nullptr;
};

// Everything here is called on the loop, and must not hold it up.
class Feature {
 public:
  virtual ~Feature() = default;

  // Once before start(), and again at each reload.
  virtual void configure(const Config& /*config*/) {}
  // The runs that an earlier daemon left have been picked up.
  virtual void start() {}
  // The loop has ended, but the archive is still open.
  virtual void stop() {}

  // Says whether the question was one of its own. It may throw Json::exception for a bad one.
  virtual bool answer(const Caller& /*caller*/, const Json& /*question*/,
                      const Respond& /*respond*/) {
    return false;
  }
  virtual void peer_left(const Peer& /*peer*/) {}
  // Of the configuration's jobs.
  virtual void run_ended(const RunHeader& /*header*/, const Json& /*record*/) {}
  virtual void child_ended(pid_t /*pid*/, int /*wait_status*/) {}
  virtual void add_metrics(Exposition& /*out*/) const {}
};

using Features = std::vector<std::unique_ptr<Feature>>;

}  // namespace tidemark
