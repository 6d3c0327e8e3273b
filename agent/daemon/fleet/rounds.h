#pragma once

#include <set>

#include "base/identity.h"
#include "config/fleet_section.h"
#include "daemon/fleet/helpers.h"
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

// What the daemon does on its own intervals: it reads pools, and reports to peers. A round is
// passed over while the one before it is still under way.
class Rounds {
 public:
  using Keep = std::function<void(const std::string& key, RawJson record)>;

  Rounds(EventLoop& loop, OwnNode& node, Keep keep)
      : loop_(loop), node_(node), keep_(std::move(keep)) {}

  // Each has its first round at once.
  void restart(const FleetConfig& settings);
  void child_ended(pid_t pid, int wait_status) { helpers_.child_ended(pid, wait_status); }

  // Whether the last post went through, by key and URL.
  [[nodiscard]] const auto& deliveries() const { return delivered_; }

 private:
  using Route = std::pair<std::string, std::string>;

  void repeat(const std::string& name, Seconds delay, Seconds interval, EventLoop::Callback round);
  void read(const BatchPoolConfig& pool);
  void report_node(const ObservabilityConfig& settings);
  void post(const std::string& key, const RawJson& record,
            const std::vector<ReportTarget>& targets);
  void note_delivery(const Route& route, const Result<HelperAnswer>& outcome);

  EventLoop& loop_;
  OwnNode& node_;
  Keep keep_;
  HelperProcesses helpers_{loop_};
  std::map<std::string, EventLoop::Wait> timers_;
  std::set<std::string> being_read_;
  std::set<Route> being_posted_;
  std::map<Route, bool> delivered_;
};

}  // namespace tidemark
