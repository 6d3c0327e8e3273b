#pragma once

#include "base/identity.h"
#include "config/fleet_section.h"
#include "daemon/jobs/feature.h"
#include "measure/node_load.h"

namespace tidemark {

// This node, as the fleet sees it.
class OwnNode {
 public:
  explicit OwnNode(const Core& core);

  [[nodiscard]] const std::string& name(const ObservabilityConfig& settings) const {
    return settings.name.empty() ? host_ : settings.name;
  }
  // Of the jobs it tells only those of the daemon's own user.
  void describe(std::function<void(NodeStatus)> done);

 private:
  StoreThread& store_;
  std::string host_ = host_name();
  Node load_;
};

}  // namespace tidemark
