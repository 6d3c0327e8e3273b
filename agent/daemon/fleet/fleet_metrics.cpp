// The metrics of batch pools, nodes, queues and host reports. Unknown or stale figures have none.
#include "daemon/fleet/fleet.h"

namespace tidemark {
namespace {

// The gauges of one kind of thing. Each has a sample for every view that knows its figure.
template <typename View>
class BoardGauges {
 public:
  BoardGauges(Exposition& out, const std::string& prefix, const char* label, ByName<View> views)
      : out_(out), label_(label), views_(std::move(views)) {
    out.family(prefix + "_up", MetricType::Gauge,
               "1 if it is fresh; 0 if it is stale, absent or has failed.");
    for (const auto& [name, view] : views_)
      out.add(view.state == AgeState::fresh ? 1 : 0, {{label, name}});
    out.family(prefix + "_age_seconds", MetricType::Gauge, "How old its newest figures are.");
    for (const auto& [name, view] : views_) add_value(view.age_seconds, name);
  }

  // `path` leads from a view to the figure, through optionals.
  template <typename... Member>
  void add(const char* family, const char* help, Member... path) const {
    out_.family(family, MetricType::Gauge, help);
    for (const auto& [name, view] : views_)
      if (view.state != AgeState::stale) add_value(follow(view, path...), name);
  }

  // The same for Counts, whose names become `label`.
  template <typename... Member>
  void add_counts(const char* family, const char* help, const char* label, Member... path) const {
    out_.family(family, MetricType::Gauge, help);
    for (const auto& [name, view] : views_)
      if (view.state != AgeState::stale)
        for (const auto& [key, count] : follow(view, path...).value_or(Counts()))
          out_.add(count, {{label_, name}, {label, key}});
  }

 private:
  template <typename Whole, typename First, typename... Rest>
  static auto follow(const Whole& whole, First first, Rest... rest) {
    const auto& part = std::invoke(first, whole);
    if constexpr (sizeof...(rest) == 0)
      return part;
    else
      return part ? follow(*part, rest...) : std::nullopt;
  }

  void add_value(std::optional<double> value, const std::string& name) const {
    if (value) out_.add(*value, {{label_, name}});
  }
  void add_value(std::optional<Seconds> time, const std::string& name) const {
    if (time) add_value(time->count(), name);
  }

  Exposition& out_;
  const char* label_;
  ByName<View> views_;
};

template <typename View>
ByName<View> by_name(std::vector<View>&& views, std::string View::* name) {
  ByName<View> named;
  for (View& view : views) named.try_emplace(std::string(view.*name), std::move(view));
  return named;
}

void add_pools(Exposition& out, const Board& board, Moment now) {
  const BoardGauges pools(out, "batch_pool", "pool", by_name(board.pools(now), &BatchPool::name));
  const auto reading = &BatchPool::reading;
  pools.add("batch_pool_fullness_ratio",
            "The claimed share of slots or nodes, or of cores where slots are partitionable.",
            &BatchPool::fullness);
  pools.add_counts("batch_pool_slots", "Slots or nodes by state.", "state", reading,
                   &PoolReading::slots, &SlotCounts::by_state);
  pools.add("batch_pool_claimed_slots", "Slots or nodes that are claimed.", reading,
            &PoolReading::slots, &SlotCounts::claimed);
  pools.add("batch_pool_cores", "Cores in the pool.", reading, &PoolReading::cores,
            &CoreCounts::total);
  pools.add("batch_pool_claimed_cores", "Cores that are claimed.", reading, &PoolReading::cores,
            &CoreCounts::claimed);
  pools.add("batch_pool_running_jobs", "Everyone's running jobs.", reading, &PoolReading::queue,
            &JobCounts::running);
  pools.add("batch_pool_idle_jobs", "Everyone's jobs that wait to run.", reading,
            &PoolReading::queue, &JobCounts::idle);
  pools.add("batch_pool_held_jobs", "Everyone's held jobs.", reading, &PoolReading::queue,
            &JobCounts::held);
}

void add_nodes(Exposition& out, const Board& board, Moment now) {
  const BoardGauges nodes(out, "fleet_node", "node",
                          by_name(board.nodes("", now), &FleetNode::name));
  const auto ratio = [](const CpuLoad& cpu) {
    return cpu.percent ? std::optional(*cpu.percent / 100) : std::nullopt;
  };
  nodes.add("fleet_node_cpu_ratio", "The busy share of its CPUs.", &NodeStatus::node,
            &NodeLoad::cpu, ratio);
  nodes.add("fleet_node_memory_used_bytes", "Its memory in use.", &NodeStatus::node,
            &NodeLoad::memory, &MemoryLoad::used_bytes);
  nodes.add("fleet_node_memory_total_bytes", "Its memory.", &NodeStatus::node, &NodeLoad::memory,
            &MemoryLoad::total_bytes);
  nodes.add("fleet_node_jobs", "Its jobs.", &NodeStatus::jobs, &JobHealth::total);
  nodes.add("fleet_node_running_jobs", "Its jobs that are running.", &NodeStatus::jobs,
            &JobHealth::running);
  nodes.add("fleet_node_failing_jobs", "Its jobs whose last run failed.", &NodeStatus::jobs,
            &JobHealth::failing);
  nodes.add("fleet_node_alerting_jobs", "Its jobs with an open alert.", &NodeStatus::jobs,
            &JobHealth::alerting);
}

void add_queues(Exposition& out, const Board& board, Moment now) {
  ByName<QueueWorkers> views;
  out.family("queue_pool_info", MetricType::Gauge, "The pool that a queue draws on.");
  for (const auto& [name, attribution] : board.attributions()) {
    if (!attribution.pool.empty()) out.add(1, {{"queue", name}, {"pool", attribution.pool}});
    views[name] = board.workers(name, now);
  }
  const BoardGauges queues(out, "queue", "queue", std::move(views));
  queues.add("queue_waiting_workers", "Workers that are submitted and have not started.",
             &QueueWorkers::waiting);
  queues.add("queue_oldest_waiting_seconds", "How long the oldest has waited.",
             &QueueWorkers::oldest_waiting_seconds);
  queues.add("queue_running_workers", "Workers that are running.", &QueueWorkers::running);
  queues.add("queue_started_last_hour", "Workers that started in the last hour.",
             &QueueWorkers::started_last_hour);
  queues.add("queue_started_last_day", "Workers that started in the last day.",
             &QueueWorkers::started_last_day);
  queues.add("queue_median_wait_seconds", "Of those started in the last day.",
             &QueueWorkers::median_wait_seconds);
  queues.add("queue_p90_wait_seconds", "Of those started in the last day.",
             &QueueWorkers::p90_wait_seconds);
  queues.add_counts("queue_ended_last_day", "Workers that ended in the last day.", "status",
                    &QueueWorkers::ended_last_day);
}

}  // namespace

void Fleet::add_metrics(Exposition& out) const {
  const Moment time = wall_clock();
  add_pools(out, board_, time);
  add_nodes(out, board_, time);
  add_queues(out, board_, time);
  const BoardGauges reports(out, "host_report", "key",
                            by_name(board_.reports(time), &HostReportView::key));
  out.family("host_report_delivered", MetricType::Gauge,
             "Whether this daemon's last post of that key reached that peer.");
  for (const auto& [route, delivered] : rounds_.deliveries())
    out.add(delivered ? 1 : 0, {{"key", route.first}, {"url", route.second}});
}

}  // namespace tidemark
