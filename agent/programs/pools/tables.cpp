#include "programs/pools/tables.h"

#include "model/fleet_views.h"
#include "ui/cli/answers.h"
#include "ui/text/table.h"

namespace tidemark {
namespace {

// A part that a report left out shows as if each of its figures were unknown.
template <typename Part>
Part or_blank(const std::optional<Part>& part) {
  return part.value_or(Part());
}

std::string percent_cell(std::optional<Figure> number, double scale = 1) {
  return number ? fmt::format("{:.0f}%", *number * scale) : "-";
}

std::string fullness_cell(const BatchPool& pool) {
  return pool.fullness ? percent_cell(pool.fullness, 100) + " of " + cell(pool.fullness_of) : "-";
}

std::string cores_cell(const std::optional<CoreCounts>& cores) {
  return cores ? cell(cores->claimed) + " of " + cell(cores->total) : "-";
}

// "3 idle, 1 down"
std::string counts_cell(const std::optional<Counts>& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : or_blank(counts)) parts.push_back(cell(count) + ' ' + name);
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string problems_cell(const JobHealth& jobs) {
  std::vector<std::string> parts;
  for (const JobProblem& job : or_blank(jobs.problems))
    parts.push_back(fmt::format("{} ({})", cell(job.name), cell(job.problem)));
  return printable(join(parts, ", "), 60);
}

// Old figures must not pass for current ones.
std::string warning_of(const char* what, const Freshness& figures) {
  return figures.state == AgeState::fresh ? "" : fmt::format("{} {} ", what, cell(figures.state));
}

std::string show_queues(const QueueList& list, TextStyle style) {
  if (list.queues.empty()) return "No queues yet: no worker has been submitted or reported.\n";
  std::vector<TableRow> rows{{"QUEUE", "WAITING", "OLDEST", "RUNNING", "MEDIAN WAIT", "P90 WAIT",
                              "POOL", "CLAIMED", "IDLE AHEAD", "NOTE"}};
  for (const Queue& queue : list.queues) {
    const QueueWorkers& workers = queue.workers;
    const BatchPool pool = or_blank(queue.pool);
    rows.push_back({queue.name, cell(workers.waiting),
                    duration_cell(workers.oldest_waiting_seconds), cell(workers.running),
                    duration_cell(workers.median_wait_seconds),
                    duration_cell(workers.p90_wait_seconds), queue.pool ? pool.name : "-",
                    fullness_cell(pool), cell(pool.idle_ahead),
                    warning_of("workers", workers) + (queue.pool ? warning_of("pool", pool) : "")});
  }
  return table(rows, style);
}

std::string show_pools(const BatchPoolList& list, TextStyle style) {
  if (list.pools.empty()) return "No batch pools yet. Add batchPools to the configuration.\n";
  std::vector<TableRow> rows{{"POOL", "CLAIMED", "CORES", "RUNNING", "IDLE", "HELD", "STATE"}};
  for (const BatchPool& pool : list.pools) {
    const PoolReading reading = or_blank(pool.reading);
    const QueueReading queue = or_blank(reading.queue);
    rows.push_back({pool.name, fullness_cell(pool), cores_cell(reading.cores), cell(queue.running),
                    cell(queue.idle), cell(queue.held), pool.message});
  }
  return table(rows, style);
}

std::string show_fleet(const FleetView& fleet, TextStyle style) {
  std::vector<TableRow> rows{
      {"NODE", "STATE", "HEARD", "CPU", "MEMORY", "JOBS", "RUNNING", "FAILING", "PROBLEMS"}};
  for (const FleetNode& node : fleet.nodes) {
    const NodeLoad load = or_blank(node.node);
    const JobHealth jobs = or_blank(node.jobs);
    rows.push_back({node.name, node.self ? "this node" : cell(node.state),
                    node.self ? "-" : duration_cell(node.age_seconds),
                    percent_cell(or_blank(load.cpu).percent),
                    percent_cell(or_blank(load.memory).percent), cell(jobs.total),
                    cell(jobs.running), cell(jobs.failing), problems_cell(jobs)});
  }
  return table(rows, style);
}

std::string jobs_cell(const JobCounts& jobs) {
  return fmt::format("{} running, {} idle, {} held", cell(jobs.running), cell(jobs.idle),
                     cell(jobs.held));
}

std::string sampled_jobs_cell(const SampledJobs& jobs) {
  if (jobs.error) return cell(jobs.error);
  return fmt::format("{} running on {} nodes, {} pending for {} nodes", cell(jobs.running_jobs),
                     cell(jobs.running_nodes), cell(jobs.pending_jobs), cell(jobs.pending_nodes));
}

std::string show_pool(const BatchPool& pool, TextStyle style) {
  std::vector<TableRow> rows{{"BATCH POOL", pool.name}, {"State", pool.message}};
  if (!pool.reading) return table(rows, style);
  const PoolReading& reading = *pool.reading;
  rows.push_back({"Claimed", fullness_cell(pool)});
  rows.push_back(
      {reading.unit == "nodes" ? "Nodes" : "Slots", counts_cell(or_blank(reading.slots).by_state)});
  if (pool.sample) {
    const SampledAccount ours = or_blank(pool.sample->account);
    rows.push_back({"All jobs", sampled_jobs_cell(or_blank(pool.sample->machine))});
    rows.push_back({"Our jobs", sampled_jobs_cell(ours)});
    rows.push_back({"Our oldest", ours.oldest_pending_seconds
                                      ? format_duration(Seconds(ours.oldest_pending_seconds->value))
                                      : "-"});
  } else {
    const QueueReading queue = or_blank(reading.queue);
    rows.push_back({"Cores", cores_cell(reading.cores)});
    rows.push_back({"Jobs", queue.error ? cell(queue.error) : jobs_cell(queue)});
    for (const Submitter& one : or_blank(queue.busiest))
      rows.push_back({"  " + cell(one.name), jobs_cell(one)});
  }
  if (pool.queues)
    rows.push_back({"Queues", pool.queues->empty() ? "-" : join(*pool.queues, ", ")});
  return table(rows, style);
}

std::string show_queue(const Queue& queue, TextStyle style) {
  const QueueWorkers& workers = queue.workers;
  const std::vector<TableRow> rows{{"WORKERS", queue.name},
                                   {"State", workers.message},
                                   {"Waiting", cell(workers.waiting)},
                                   {"Oldest", duration_cell(workers.oldest_waiting_seconds)},
                                   {"Running", cell(workers.running)},
                                   {"Started, last hour", cell(workers.started_last_hour)},
                                   {"Started, last day", cell(workers.started_last_day)},
                                   {"Median wait", duration_cell(workers.median_wait_seconds)},
                                   {"P90 wait", duration_cell(workers.p90_wait_seconds)},
                                   {"Ended, last day", counts_cell(workers.ended_last_day)}};
  return table(rows, style) + '\n' +
         (queue.pool ? show_pool(*queue.pool, style)
                     : "No batch pool is known. " + printable(queue.pool_message) + '\n');
}

}  // namespace

Result<int> print_pool_table(const std::string& verb, const std::optional<std::string>& name,
                             bool as_json) {
  if (verb == "fleet") return print_reply(op::fleet, {}, as_json, show_fleet);
  if (verb == "list")
    return name ? print_reply(op::batch_pool, {*name}, as_json, show_pool)
                : print_reply(op::batch_pools, {}, as_json, show_pools);
  return name ? print_reply(op::queue, {*name}, as_json, show_queue)
              : print_reply(op::queues, {}, as_json, show_queues);
}

}  // namespace tidemark
