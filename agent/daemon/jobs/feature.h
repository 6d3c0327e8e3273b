// How a part of the daemon joins the core that runs jobs.
#pragma once

#include "daemon/exposition.h"
#include "daemon/gateway_process.h"
#include "daemon/jobs/jobs.h"
#include "daemon/jobs/runs.h"
#include "daemon/measuring.h"

namespace tidemark {

// What a feature may use. All of it outlives the feature.
struct Core {
  EventLoop& loop;
  Router& router;
  StoreThread& store;
  Measuring& measuring;
  Runs& runs;
  Jobs& jobs;
  GatewayProcess& gateway;
  const StateFolder& state;
};

// A feature gives the router the handlers of its operations when it is made. Every call below comes
// from the loop, and must not block.
class Feature {
 public:
  virtual ~Feature() = default;

  // Called once before start(), and again at each reload that succeeds.
  virtual void configure(const Config& /*config*/) {}
  // Called once the runs that an earlier daemon left have been picked up, before the loop runs.
  virtual void start() {}
  // Called when the loop has ended. The StoreThread still takes work, but answers no more.
  virtual void stop() {}

  // Called once for each run that the daemon had started, perhaps before the ledger has it.
  virtual void run_ended(const RunHeader& /*header*/) {}
  // Called for every child of the daemon, whoever started it.
  virtual void child_ended(pid_t /*pid*/, int /*wait_status*/) {}
  // Called at each scrape.
  virtual void add_metrics(Exposition& /*out*/) const {}
};

using Features = std::vector<std::unique_ptr<Feature>>;

// Passes on to `core.runs` what shims and named runs report over the socket.
std::unique_ptr<Feature> open_run_connections(const Core& core);

}  // namespace tidemark
