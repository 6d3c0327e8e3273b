#pragma once

#include "daemon/jobs/runs.h"
#include "daemon/router.h"

namespace tidemark {

// Hears what shims, and the agents of named runs, tell of their runs over the socket.
class RunConnections {
 public:
  RunConnections(Router& router, Runs& runs);

 private:
  void introduce(const Caller& caller, const RunHeader& header, const Introduction& introduction);
  void end(Caller& caller, RunEnding ending, const Respond<Nothing>& respond);
  LiveRun* live_run_of(const Caller& caller);

  Runs& runs_;
  std::map<const Peer*, RunHeader> headers_;
};

}  // namespace tidemark
