#pragma once

#include <deque>

#include "measure/node_load.h"
#include "ui/top/line.h"

namespace tidemark::top {

// The load of this host, which is the daemon's too. It is read here, so it goes on without one.
class NodePanel {
 public:
  NodePanel();

  // Starts over with the footprint if the daemon is another.
  void follow_daemon(pid_t pid);
  // Reads the node at most once a second.
  void update();

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] Lines draw(int width) const;

 private:
  // Percentages, the newest last.
  using Trend = std::deque<std::optional<double>>;

  static Line gauge(const char* name, const Trend& trend, const std::string& of, Look look,
                    int width);

  std::string host_;
  pid_t daemon_ = 0;
  Node node_;
  CpuLoad cpu_;
  MemoryLoad memory_;
  Footprint footprint_;
  Trend cpu_trend_;
  Trend memory_trend_;
  Instant due_;
};

}  // namespace tidemark::top
