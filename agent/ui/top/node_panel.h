#pragma once

#include <deque>

#include "measure/node_load.h"
#include "ui/top/widgets.h"

namespace tidemark::top {

// The load of this host, which is the daemon's too. It is read here, so it goes on without one.
class NodePanel {
 public:
  NodePanel();

  // Starts over with the footprint if the daemon is another.
  void follow_daemon(pid_t pid);
  // Reads the node at most once a second.
  void update(double date);

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] Lines draw(int width) const;

 private:
  [[nodiscard]] Line gauge(const char* name, const Json& figures, const std::string& of,
                           std::size_t column, int width) const;

  std::string host_;
  pid_t daemon_ = 0;
  Node node_;
  Json latest_;
  Json history_ = Json::array();  // Of time, CPU percent and memory percent.
  Instant due_;
};

}  // namespace tidemark::top
