#include "daemon/fleet/board_metrics.h"

#include <array>

#include "daemon/exposition.h"

namespace tidemark {
namespace {

struct BoardGauge {
  const char* name;
  const char* pointer;  // Into a view.
  const char* help;
  const char* label = nullptr;  // Of the keys, if it points at an object.
  double scale = 1;
};

constexpr auto kPoolGauges = std::to_array<BoardGauge>({
    {"batch_pool_fullness_ratio", "/fullness",
     "The claimed share of slots or nodes, or of cores where slots are partitionable."},
    {"batch_pool_slots", "/reading/slots/by_state", "Slots or nodes by state.", "state"},
    {"batch_pool_claimed_slots", "/reading/slots/claimed", "Slots or nodes that are claimed."},
    {"batch_pool_cores", "/reading/cores/total", "Cores in the pool."},
    {"batch_pool_claimed_cores", "/reading/cores/claimed", "Cores that are claimed."},
    {"batch_pool_running_jobs", "/reading/queue/running", "Everyone's running jobs."},
    {"batch_pool_idle_jobs", "/reading/queue/idle", "Everyone's jobs that wait to run."},
    {"batch_pool_held_jobs", "/reading/queue/held", "Everyone's held jobs."},
});

constexpr auto kQueueGauges = std::to_array<BoardGauge>({
    {"queue_waiting_workers", "/waiting", "Workers that are submitted and have not started."},
    {"queue_oldest_waiting_seconds", "/oldest_waiting_seconds", "How long the oldest has waited."},
    {"queue_running_workers", "/running", "Workers that are running."},
    {"queue_started_last_hour", "/started_last_hour", "Workers that started in the last hour."},
    {"queue_started_last_day", "/started_last_day", "Workers that started in the last day."},
    {"queue_median_wait_seconds", "/median_wait_seconds", "Of those started in the last day."},
    {"queue_p90_wait_seconds", "/p90_wait_seconds", "Of those started in the last day."},
    {"queue_ended_last_day", "/ended_last_day", "Workers that ended in the last day.", "status"},
});

constexpr auto kNodeGauges = std::to_array<BoardGauge>({
    {"fleet_node_cpu_ratio", "/node/cpu/percent", "The busy share of its CPUs.", nullptr, 0.01},
    {"fleet_node_memory_used_bytes", "/node/memory/used_bytes", "Its memory in use."},
    {"fleet_node_memory_total_bytes", "/node/memory/total_bytes", "Its memory."},
    {"fleet_node_jobs", "/jobs/total", "Its jobs."},
    {"fleet_node_running_jobs", "/jobs/running", "Its jobs that are running."},
    {"fleet_node_failing_jobs", "/jobs/failing", "Its jobs whose last run failed."},
    {"fleet_node_alerting_jobs", "/jobs/alerting", "Its jobs with an open alert."},
});

// The views of one kind of thing, each with its `name`.
struct GaugeSet {
  Exposition& out;
  const char* label;
  Json views;

  void add(const char* up, const char* age, std::span<const BoardGauge> gauges) const {
    out.family(up, MetricType::Gauge, "1 if it is fresh; 0 if it is stale, absent or has failed.");
    for (const Json& view : views)
      out.add(view["state"] == "fresh" ? 1 : 0, {{label, view["name"]}});
    out.family(age, MetricType::Gauge, "How old its newest figures are.");
    for (const Json& view : views) add_value(view["age_seconds"], 1, {{label, view["name"]}});
    for (const BoardGauge& gauge : gauges) add_gauge(gauge);
  }

  void add_gauge(const BoardGauge& gauge) const {
    const Json::json_pointer pointer(gauge.pointer);
    out.family(gauge.name, MetricType::Gauge, gauge.help);
    for (const Json& view : views) {
      if (view["state"] == "stale" || !view.contains(pointer)) continue;
      if (gauge.label == nullptr)
        add_value(view[pointer], gauge.scale, {{label, view["name"]}});
      else
        for (const auto& [key, value] : view[pointer].items())
          add_value(value, gauge.scale, {{label, view["name"]}, {gauge.label, key}});
    }
  }

  void add_value(const Json& value, double scale, Exposition::Labels labels) const {
    if (value.is_number()) out.add(value.get<double>() * scale, std::move(labels));
  }
};

}  // namespace

void add_board_metrics(Exposition& out, const Board& board, double now) {
  GaugeSet{out, "pool", board.pools(now)}.add("batch_pool_up", "batch_pool_age_seconds",
                                              kPoolGauges);
  GaugeSet{out, "node", board.nodes("", now)}.add("fleet_node_up", "fleet_node_age_seconds",
                                                  kNodeGauges);
  Json queues = Json::array();
  out.family("queue_pool_info", MetricType::Gauge, "The pool that a queue draws on.");
  for (const auto& [name, attribution] : board.attributions()) {
    if (!attribution.pool.empty()) out.add(1, {{"queue", name}, {"pool", attribution.pool}});
    queues.push_back(board.workers(name, now));
    queues.back()["name"] = name;
  }
  GaugeSet{out, "queue", std::move(queues)}.add("queue_up", "queue_age_seconds", kQueueGauges);

  Json reports = board.reports(now);
  for (Json& report : reports) report["name"] = Json(report["key"]);
  GaugeSet{out, "key", std::move(reports)}.add("host_report_up", "host_report_age_seconds", {});
}

}  // namespace tidemark
