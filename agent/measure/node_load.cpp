#include "measure/node_load.h"

#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

constexpr Seconds kShortestWindow{0.25};

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json tenths(std::optional<double> value) { return value ? Json(rounded(*value, 10)) : Json(); }

double milliseconds_kept(Seconds time) { return rounded(time.count(), 1e3); }

std::optional<double> percent_used(const MemoryCounters& memory) {
  if (!memory.used || memory.total.value_or(0) == 0) return std::nullopt;
  return 100 * static_cast<double>(*memory.used) / static_cast<double>(*memory.total);
}

const char* scope(const std::string& cgroup) { return cgroup.empty() ? "host" : "cgroup"; }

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

Node::Node(NodeSettings settings, Instant time) : settings_(std::move(settings)) {
  snapshot(time);  // A rate needs a reading before it.
}

std::optional<double> Node::cpu_percent(const CpuCounters& cpu, Instant time) {
  if (std::exchange(counted_cgroup_, cpu.cgroup) != cpu.cgroup) node_rate_ = {};
  const auto of_one = node_rate_.update(cpu.busy, time);
  if (!of_one || cpu.count.value_or(0) <= 0) return std::nullopt;
  return std::min(*of_one / *cpu.count, 100.0);
}

Json Node::footprint(Instant time) {
  const Procfs procfs(settings_.root + "/proc");
  Seconds cpu{};
  Bytes rss = 0;
  for (const pid_t pid : settings_.daemon) {
    const auto stat = procfs.stat(pid);
    const auto memory = procfs.memory(pid);
    if (!stat || !memory)
      return {{"cpu_seconds", nullptr}, {"cpu_percent", nullptr}, {"rss_bytes", nullptr}};
    cpu += stat->own.cpu();
    rss += memory->rss();
  }
  return {{"cpu_seconds", milliseconds_kept(cpu)},
          {"cpu_percent", tenths(daemon_rate_.update(cpu, time))},
          {"rss_bytes", rss}};
}

Json Node::snapshot(Instant time) {
  const auto [cpu, memory] = read_node_counters(settings_.root);
  return {{"host", settings_.host_name},
          {"cpu",
           {{"scope", scope(cpu.cgroup)},
            {"count", or_null(cpu.count)},
            {"percent", tenths(cpu_percent(cpu, time))}}},
          {"memory",
           {{"scope", scope(memory.cgroup)},
            {"total_bytes", or_null(memory.total)},
            {"used_bytes", or_null(memory.used)},
            {"percent", tenths(percent_used(memory))}}},
          {"daemon", footprint(time)}};
}

void Node::record(Instant time, std::chrono::system_clock::time_point date) {
  const auto [cpu, memory] = read_node_counters(settings_.root);
  points_.push_back({date.time_since_epoch(), cpu_percent(cpu, time), memory.used});
  if (points_.size() > settings_.history_points) points_.pop_front();
}

Json Node::history() const {
  Json points = Json::array();
  for (const Point& point : points_)
    points.push_back({milliseconds_kept(point.since_epoch), tenths(point.cpu_percent),
                      or_null(point.memory_used)});
  const auto& interval = settings_.history_interval;
  return {{"enabled", interval.has_value()},
          {"interval", interval ? Json(interval->count()) : Json()},
          {"points", std::move(points)}};
}

}  // namespace tidemark
