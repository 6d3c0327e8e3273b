#include "programs/pools/tables.h"

#include "ui/text/table.h"

namespace tidemark {
namespace {

std::string percent_cell(const Json& number, double scale) {
  return number.is_number() ? fmt::format("{:.0f}%", number.get<double>() * scale) : "-";
}

std::string fullness_cell(const Json& pool) {
  const Json& fullness = json_field(pool, "fullness");
  if (fullness.is_null()) return "-";
  return fmt::format("{} of {}", percent_cell(fullness, 100), word_cell(pool["fullness_of"]));
}

std::string share_cell(const Json& counts) {
  if (counts.is_null()) return "-";
  return fmt::format("{} of {}", word_cell(counts["claimed"]), word_cell(counts["total"]));
}

// "3 idle, 1 down"
std::string counts_cell(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts.items())
    parts.push_back(fmt::format("{} {}", word_cell(count), name));
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string names_cell(const Json& names) {
  return names.empty() ? "-" : join(names.get<std::vector<std::string>>(), ", ");
}

std::string problems_cell(const Json& jobs) {
  std::vector<std::string> parts;
  for (const Json& job : json_field(jobs, "problems"))
    parts.push_back(fmt::format("{} ({})", word_cell(job["name"]), word_cell(job["problem"])));
  return printable(join(parts, ", "), 60);
}

// Old figures must not pass for current ones.
std::string warning_of(const char* what, const Json& aged) {
  if (aged.is_null() || aged["state"] == "fresh") return "";
  return fmt::format("{} {} ", what, word_cell(aged["state"]));
}

std::string show_queues(const Json& queues, TextStyle style) {
  if (queues.empty()) return "No queues yet: no worker has been submitted or reported.\n";
  std::vector<TableRow> rows{{"QUEUE", "WAITING", "OLDEST", "RUNNING", "MEDIAN WAIT", "P90 WAIT",
                              "POOL", "CLAIMED", "IDLE AHEAD", "NOTE"}};
  for (const Json& queue : queues) {
    const Json& workers = queue["workers"];
    const Json& pool = queue["pool"];
    rows.push_back({word_cell(queue["name"]), word_cell(workers["waiting"]),
                    duration_cell(workers["oldest_waiting_seconds"]), word_cell(workers["running"]),
                    duration_cell(workers["median_wait_seconds"]),
                    duration_cell(workers["p90_wait_seconds"]), word_cell(json_field(pool, "name")),
                    fullness_cell(pool), word_cell(json_field(pool, "idle_ahead")),
                    warning_of("workers", workers) + warning_of("pool", pool)});
  }
  return table(rows, style);
}

std::string show_pools(const Json& pools, TextStyle style) {
  if (pools.empty()) return "No batch pools yet. Add batchPools to the configuration.\n";
  std::vector<TableRow> rows{{"POOL", "CLAIMED", "CORES", "RUNNING", "IDLE", "HELD", "STATE"}};
  for (const Json& pool : pools) {
    const Json& queue = json_field(pool, "reading", "queue");
    rows.push_back({word_cell(pool["name"]), fullness_cell(pool),
                    share_cell(json_field(pool, "reading", "cores")),
                    word_cell(json_field(queue, "running")), word_cell(json_field(queue, "idle")),
                    word_cell(json_field(queue, "held")), word_cell(pool["message"])});
  }
  return table(rows, style);
}

std::string show_fleet(const Json& nodes, TextStyle style) {
  std::vector<TableRow> rows{
      {"NODE", "STATE", "HEARD", "CPU", "MEMORY", "JOBS", "RUNNING", "FAILING", "PROBLEMS"}};
  for (const Json& node : nodes) {
    const Json& jobs = node["jobs"];
    rows.push_back({word_cell(node["name"]),
                    node["self"] == true ? "this node" : word_cell(node["state"]),
                    node["self"] == true ? "-" : duration_cell(node["age_seconds"]),
                    percent_cell(json_field(node, "node", "cpu", "percent"), 1),
                    percent_cell(json_field(node, "node", "memory", "percent"), 1),
                    word_cell(json_field(jobs, "total")), word_cell(json_field(jobs, "running")),
                    word_cell(json_field(jobs, "failing")), problems_cell(jobs)});
  }
  return table(rows, style);
}

std::string jobs_cell(const Json& jobs) {
  if (jobs.contains("error")) return word_cell(jobs["error"]);
  return fmt::format("{} running, {} idle, {} held", word_cell(json_field(jobs, "running")),
                     word_cell(json_field(jobs, "idle")), word_cell(json_field(jobs, "held")));
}

std::string sampled_jobs_cell(const Json& jobs) {
  if (jobs.contains("error")) return word_cell(jobs["error"]);
  const auto figure = [&](const char* name) { return word_cell(json_field(jobs, name)); };
  return fmt::format("{} running on {} nodes, {} pending for {} nodes", figure("running_jobs"),
                     figure("running_nodes"), figure("pending_jobs"), figure("pending_nodes"));
}

std::string show_pool(const Json& pool, TextStyle style) {
  const Json& reading = pool["reading"];
  std::vector<TableRow> rows{{"BATCH POOL", word_cell(pool["name"])},
                             {"State", word_cell(pool["message"])}};
  if (reading.is_null()) return table(rows, style);
  rows.push_back({"Claimed", fullness_cell(pool)});
  rows.push_back({reading["unit"] == "nodes" ? "Nodes" : "Slots",
                  counts_cell(json_field(reading, "slots", "by_state"))});
  if (const Json& sample = pool["sample"]; sample.is_null()) {
    rows.push_back({"Cores", share_cell(reading["cores"])});
    rows.push_back({"Jobs", jobs_cell(reading["queue"])});
    for (const Json& one : json_field(reading, "queue", "busiest"))
      rows.push_back({"  " + word_cell(one["name"]), jobs_cell(one)});
  } else {
    rows.push_back({"All jobs", sampled_jobs_cell(sample["machine"])});
    rows.push_back({"Our jobs", sampled_jobs_cell(sample["account"])});
    rows.push_back(
        {"Our oldest", duration_cell(json_field(sample, "account", "oldest_pending_seconds"))});
  }
  if (pool.contains("queues")) rows.push_back({"Queues", names_cell(pool["queues"])});
  return table(rows, style);
}

std::string show_queue(const Json& queue, TextStyle style) {
  const Json& workers = queue["workers"];
  const std::vector<TableRow> rows{{"WORKERS", word_cell(queue["name"])},
                                   {"State", word_cell(workers["message"])},
                                   {"Waiting", word_cell(workers["waiting"])},
                                   {"Oldest", duration_cell(workers["oldest_waiting_seconds"])},
                                   {"Running", word_cell(workers["running"])},
                                   {"Started, last hour", word_cell(workers["started_last_hour"])},
                                   {"Started, last day", word_cell(workers["started_last_day"])},
                                   {"Median wait", duration_cell(workers["median_wait_seconds"])},
                                   {"P90 wait", duration_cell(workers["p90_wait_seconds"])},
                                   {"Ended, last day", counts_cell(workers["ended_last_day"])}};
  return table(rows, style) + '\n' +
         (queue["pool"].is_null()
              ? "No batch pool is known. " + printable(word_cell(queue["pool_message"])) + '\n'
              : show_pool(queue["pool"], style));
}

}  // namespace

std::string show_answer(const std::string& question, const Json& answer, TextStyle style) {
  if (question == "queues") return show_queues(answer.at("queues"), style);
  if (question == "queue") return show_queue(answer, style);
  if (question == "batch_pools") return show_pools(answer.at("pools"), style);
  if (question == "batch_pool") return show_pool(answer, style);
  return show_fleet(answer.at("nodes"), style);
}

}  // namespace tidemark
