// The node's load, now and lately.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/clock.h"
#include "measure/proc/node_counters.h"
#include "model/node.h"

namespace tidemark {

// Turns a count of CPU time into the percentage of one CPU that was used since the last reading.
class CpuRate {
 public:
  // Readings too close for the kernel's ticks to tell apart repeat the rate before.
  std::optional<double> update(std::optional<Seconds> busy, Instant time);

 private:
  std::optional<Seconds> busy_;
  Instant time_;
  std::optional<double> percent_;
};

struct NodeSettings {
  std::string host_name;
  std::vector<pid_t> daemon;  // The processes whose footprint is the daemon's.
  std::optional<Seconds> history_interval;
  std::size_t history_points = 0;
  std::string root;  // The folder that holds proc and sys.
};

class Node {
 public:
  Node(NodeSettings settings, Instant time);

  NodeSnapshot snapshot(Instant time);
  // Adds a point to the history, and forgets the oldest when it is full.
  void record(Instant time, Moment date);
  [[nodiscard]] const NodeHistory& history() const { return history_; }

 private:
  std::optional<double> cpu_percent(const CpuCounters& cpu, Instant time);
  Footprint footprint(Instant time);

  NodeSettings settings_;
  std::string counted_cgroup_;  // The cgroup whose CPU time node_rate_ follows.
  CpuRate node_rate_;
  CpuRate daemon_rate_;
  NodeHistory history_;
};

}  // namespace tidemark
