#pragma once

#include "base/files.h"
#include "config/config.h"
#include "protocol/orders.h"

namespace tidemark {

// Starts `agent shim` for a run or for a reporter's command, with the rights of its job.
class ShimStarter {
 public:
  // `agent` is the path of that program.
  ShimStarter(std::string agent, std::string socket)
      : agent_(std::move(agent)), socket_(std::move(socket)) {}

  [[nodiscard]] const std::string& socket() const { return socket_; }
  // Adds the job's user, variables and secrets to the orders. `descriptors` become 3 and on.
  [[nodiscard]] Result<pid_t> start(const JobConfig& job, ShimOrders orders,
                                    const std::vector<int>& descriptors) const;

 private:
  std::string agent_;
  std::string socket_;
  // Each run takes a few of our descriptors, but jobs get the limit that we were given.
  Count open_files_ = limit_open_files(~Count());
};

}  // namespace tidemark
