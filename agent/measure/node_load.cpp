#include "measure/node_load.h"

#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

constexpr Seconds kShortestWindow{0.25};

std::optional<double> tenths(std::optional<double> value) {
  return value ? std::optional(rounded(*value, 10)) : std::nullopt;
}

std::optional<double> percent_used(const MemoryCounters& memory) {
  if (!memory.used || memory.total.value_or(0) == 0) return std::nullopt;
  return 100 * static_cast<double>(*memory.used) / static_cast<double>(*memory.total);
}

Label scope(const std::string& cgroup) { return {cgroup.empty() ? "host" : "cgroup"}; }

}  // namespace

std::optional<double> CpuRate::update(std::optional<Seconds> busy, Instant time) {
  const bool comparable = busy && busy_ && *busy >= *busy_;
  if (comparable && time - time_ < kShortestWindow) return percent_;
  percent_.reset();
  if (comparable) percent_ = 100 * (*busy - *busy_) / (time - time_);
  busy_ = busy;
  time_ = time;
  return percent_;
}

Node::Node(NodeSettings settings, Instant time)
    : settings_(std::move(settings)),
      history_{settings_.history_interval.has_value(), settings_.history_interval} {
  snapshot(time);  // A rate needs a reading before it.
}

std::optional<double> Node::cpu_percent(const CpuCounters& cpu, Instant time) {
  if (std::exchange(counted_cgroup_, cpu.cgroup) != cpu.cgroup) node_rate_ = {};
  const auto of_one = node_rate_.update(cpu.busy, time);
  if (!of_one || cpu.count.value_or(0) <= 0) return std::nullopt;
  return std::min(*of_one / *cpu.count, 100.0);
}

Footprint Node::footprint(Instant time) {
  const Procfs procfs(settings_.root + "/proc");
  Seconds cpu{};
  Bytes rss = 0;
  for (const pid_t pid : settings_.daemon) {
    const auto stat = procfs.stat(pid);
    const auto memory = procfs.memory(pid);
    if (!stat || !memory) return {};
    cpu += stat->own.cpu();
    rss += memory->rss();
  }
  return {cpu, tenths(daemon_rate_.update(cpu, time)), rss};
}

NodeSnapshot Node::snapshot(Instant time) {
  const auto [cpu, memory] = read_node_counters(settings_.root);
  return {
      {settings_.host_name, CpuLoad{scope(cpu.cgroup), cpu.count, tenths(cpu_percent(cpu, time))},
       MemoryLoad{scope(memory.cgroup), memory.total, memory.used, tenths(percent_used(memory))}},
      footprint(time)};
}

void Node::record(Instant time, Moment date) {
  const auto [cpu, memory] = read_node_counters(settings_.root);
  history_.points.push_back({std::chrono::round<std::chrono::milliseconds>(date),
                             tenths(cpu_percent(cpu, time)), memory.used});
  if (history_.points.size() > settings_.history_points) history_.points.pop_front();
}

}  // namespace tidemark
