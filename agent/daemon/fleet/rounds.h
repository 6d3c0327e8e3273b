#pragma once

#include <set>

#include "config/fleet_section.h"
#include "daemon/event_loop.h"
#include "exec/subprocess.h"
#include "model/node.h"
#include "protocol/orders.h"

namespace tidemark {

// What the daemon does on its own intervals: it reads pools, and reports to peers. A round is
// skipped while the one before it is still under way. The daemon must not touch the network, so
// each read or post is an order to a tidemark-pools helper, which gives up root first.
class Rounds {
 public:
  using Keep = std::function<void(const std::string& key, RawJson record)>;
  using TakeNode = std::function<void(const std::string& name, NodeStatus status)>;
  using DescribeNode = std::function<void(TakeNode)>;

  Rounds(EventLoop& loop, DescribeNode describe_node, Keep keep)
      : loop_(loop), describe_node_(std::move(describe_node)), keep_(std::move(keep)) {}

  // The first round of each pool, and of this node's report, starts at once.
  void restart(const FleetConfig& settings);
  void child_ended(pid_t pid, int wait_status);

  // Whether the last post went through, by key and URL.
  [[nodiscard]] const auto& deliveries() const { return delivered_; }

 private:
  using KeyAndUrl = std::pair<std::string, std::string>;
  using OnAnswer = std::function<void(Result<HelperAnswer>)>;
  struct Helper {
    Subprocess process;
    OnAnswer done;
    EventLoop::Wait overdue;
  };

  void repeat(const std::string& name, Seconds delay, Seconds interval, EventLoop::Callback round);
  void read(const BatchPoolConfig& pool);
  void report_node(const ObservabilityConfig& settings);
  void post(const std::string& key, const RawJson& record,
            const std::vector<ReportTarget>& targets);
  void note_delivery(const KeyAndUrl& route, const Result<HelperAnswer>& outcome);
  // The helper keeps the order's timeout itself, and is killed if it overstays.
  void run_helper(HelperOrder order, Variables variables, OnAnswer done);

  EventLoop& loop_;
  DescribeNode describe_node_;
  Keep keep_;
  std::map<pid_t, Helper> helpers_;
  std::map<std::string, EventLoop::Wait> timers_;
  std::set<std::string> being_read_;
  std::set<KeyAndUrl> being_posted_;
  std::map<KeyAndUrl, bool> delivered_;
};

}  // namespace tidemark
