#pragma once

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
  // Gives {node, jobs}. Of the jobs it tells only those of the daemon's own user.
  void describe(std::function<void(Json)> done);

 private:
  Archive& archive_;
  std::string host_;
  Node load_;
};

}  // namespace tidemark
