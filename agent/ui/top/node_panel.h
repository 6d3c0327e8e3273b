#pragma once

#include <deque>

#include "base/identity.h"
#include "measure/node_load.h"
#include "ui/top/line.h"

namespace tidemark::top {

// The load of this host, which is the daemon's too. The panel reads the load itself, so it
// works without a daemon.
class NodePanel {
 public:
  // Percentages, the newest last.
  using Trend = std::deque<std::optional<double>>;

  // Starts measuring the daemon's footprint afresh if its pid has changed.
  void follow_daemon(pid_t pid);
  // Reads the node at most once a second.
  void update();

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] Lines draw(int width) const;

 private:
  std::string host_ = host_name();
  pid_t daemon_ = 0;
  Node node_{{}, now()};
  CpuLoad cpu_;
  MemoryLoad memory_;
  Footprint footprint_;
  Trend cpu_trend_;
  Trend memory_trend_;
  Instant due_;
};

}  // namespace tidemark::top
