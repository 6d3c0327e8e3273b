// The load and the jobs of a host. Other hosts post these too, and may leave out any part.
#pragma once

#include <deque>

#include "model/scalars.h"

namespace tidemark {

struct CpuLoad {
  std::optional<Label> scope;  // "host" or "cgroup".
  std::optional<Figure> count;
  std::optional<Figure> percent;
};
JSON_FIELDS(CpuLoad, scope, count, percent)

struct MemoryLoad {
  std::optional<Label> scope;
  std::optional<Figure> total_bytes;
  std::optional<Figure> used_bytes;
  std::optional<Figure> percent;
};
JSON_FIELDS(MemoryLoad, scope, total_bytes, used_bytes, percent)

struct NodeLoad {
  std::optional<Label> host;
  std::optional<CpuLoad> cpu;
  std::optional<MemoryLoad> memory;
};
JSON_FIELDS(NodeLoad, host, cpu, memory)

// What the daemon's own processes use.
struct Footprint {
  std::optional<Seconds> cpu_seconds;
  std::optional<double> cpu_percent;
  std::optional<Bytes> rss_bytes;
};
JSON_FIELDS(Footprint, cpu_seconds, cpu_percent, rss_bytes)

struct NodeSnapshot : NodeLoad {
  Footprint daemon;
};
JSON_EXTENDS(NodeSnapshot, (NodeLoad), daemon)

struct NodePoint {
  Moment time;
  std::optional<double> cpu_percent;
  std::optional<Bytes> memory_used;
};
JSON_ROW(NodePoint, time, cpu_percent, memory_used)

struct NodeHistory {
  bool enabled = false;
  std::optional<Seconds> interval;
  std::deque<NodePoint> points;
};
JSON_FIELDS(NodeHistory, enabled, interval, points)

struct JobProblem {
  std::optional<Label> name;
  std::optional<Label> problem;
};
JSON_FIELDS(JobProblem, name, problem)

struct JobHealth {
  std::optional<Figure> total;
  std::optional<Figure> running;
  std::optional<Figure> paused;
  std::optional<Figure> failing;
  std::optional<Figure> alerting;
  std::optional<ShortList<JobProblem>> problems;
};
JSON_FIELDS(JobHealth, total, running, paused, failing, alerting, problems)

struct NodeStatus {
  std::optional<NodeLoad> node;
  std::optional<JobHealth> jobs;
};
JSON_FIELDS(NodeStatus, node, jobs)

}  // namespace tidemark
