#pragma once

#include <map>

#include "protocol/daemon_link.h"

namespace tidemark {

// Tells the daemon, if there is one, of the Slurm jobs that this process submits. Those that have
// not ended when the feed goes are filed as `lost`.
class BatchJobFeed {
 public:
  explicit BatchJobFeed(std::string socket) : socket_(std::move(socket)) {}

  // Call this when a job is submitted, starts and ends. Its queue's name must start with "slurm-".
  void note(const BatchJob& worker);

 private:
  bool reconnect();
  bool send(const BatchJob& worker);

  std::string socket_;
  std::optional<DaemonLink> link_;
  Instant next_try_;
  // What a daemon that has restarted must be told again.
  std::map<std::string, BatchJob> unsettled_;
};

}  // namespace tidemark
