#pragma once

#include <set>

#include "daemon/router.h"
#include "measure/tree/cron_lookout.h"
#include "measure/tree/source.h"

namespace tidemark {

// Measures clients' trees with the one BPF object. A connection has one tree at most, rooted by
// the client's own next child. The daemon spawns nothing and signals nothing for it.
class Measuring {
 public:
  static constexpr unsigned kMostTrees = 2048;

  Measuring(EventLoop& loop, Router& router);

  Result<std::unique_ptr<CronLookout>> watch_cron();
  // Keeps up with the events of a tree of cron's, until it is released.
  void serve(Tree& tree);
  void release(Tree& tree);
  // All trees share one ring, so call this after updating any.
  void wake_clients();
  void count(const Resources& finished, Count lost_events);
  // Detaches the hooks soon, if no tree needs them. Call it after closing an unserved tree.
  void rest_soon();

  [[nodiscard]] bool has_ebpf() const { return source_.has_value(); }
  [[nodiscard]] std::size_t live_trees() const { return served_.size(); }
  [[nodiscard]] Count lost_events() const { return lost_events_; }
  [[nodiscard]] Count inexact_runs() const { return inexact_runs_; }

 private:
  struct Measured {
    Peer* peer;
    std::unique_ptr<Tree> tree;
    bool awaits_empty = false;
    bool told_of_limit = false;
  };

  Result<TreeLoan> open(const Caller& caller, const TreeRequest& request);
  TreeUsage finish(Measured& measured, pid_t root);
  void forget(const Peer& peer);

  EventLoop& loop_;
  Result<std::unique_ptr<Source>> source_;
  std::map<const Peer*, Measured> trees_;
  std::set<Tree*> served_;
  EventLoop::Wait events_;
  EventLoop::Wait rest_;
  Count lost_events_ = 0;
  Count inexact_runs_ = 0;
};

}  // namespace tidemark
