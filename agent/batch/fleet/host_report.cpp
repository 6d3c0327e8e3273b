#include "batch/fleet/host_report.h"

#include "base/text.h"
#include "batch/fleet/shape.h"
#include "batch/tally.h"
#include "config/text/job_name.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostListedQueues = 500;
constexpr double kMostClockSkew = 15 * 60;

const Json& shape_of(const char* name) {
  static const Json kShapes = Json::parse(R"({
    "reading": {
      "scheduler": "", "unit": "",
      "slots": {"total": 0, "claimed": 0, "unclaimed": 0, "by_state": {"*": 0}},
      "cores": {"total": 0, "claimed": 0},
      "claimed_fraction": 0, "claimed_core_fraction": 0, "partitionable": false,
      "queue": {"running": 0, "idle": 0, "held": 0, "oldest_idle_seconds": 0,
                "busiest": [{"name": "", "running": 0, "idle": 0, "held": 0}]},
      "machine_domains": {"*": 0}},
    "pool_sample": {
      "schema": "", "sampled_at": "", "node": "", "job": "",
      "machine": {"running_jobs": 0, "running_nodes": 0, "pending_jobs": 0, "pending_nodes": 0},
      "account": {"name": "", "running_jobs": 0, "running_nodes": 0, "pending_jobs": 0,
                  "pending_nodes": 0, "oldest_pending_seconds": 0},
      "partition": {"name": "",
                    "nodes": {"total": 0, "claimed": 0, "unclaimed": 0, "by_state": {"*": 0}}}},
    "node": {
      "host": "", "cpu": {"scope": "", "count": 0, "percent": 0},
      "memory": {"scope": "", "total_bytes": 0, "used_bytes": 0, "percent": 0}},
    "jobs": {"total": 0, "running": 0, "paused": 0, "failing": 0, "alerting": 0,
             "problems": [{"name": "", "problem": ""}]},
    "interval": 0})");
  return kShapes.at(name);
}

Result<Json> shaped_field(const Json& record, const char* name) {
  return conform(json_field(record, name), shape_of(name), name);
}

Json claimed_share(const Json& counts) {
  const Json& claimed = json_field(counts, "claimed");
  const Json& total = json_field(counts, "total");
  return claimed.is_null() || total.is_null() ? Json() : fraction_of(claimed, total);
}

// A clock that runs ahead must not keep a reading fresh.
Result<Json> reading_part(const Json& record, double now) {
  Json reading = TRY(shaped_field(record, "reading"));
  for (const auto& [name, counts] :
       {std::pair("claimed_fraction", "slots"), std::pair("claimed_core_fraction", "cores")}) {
    if (reading[name].is_null()) reading[name] = claimed_share(reading[counts]);
    if (reading[name].is_number() && reading[name] > 1)
      return fail("reading.{} must be from 0 to 1: it is claimed {} over all", name, counts);
  }
  const auto collected = TRY(time_in(record, "collected_at"));
  return Json{{"collected_at", collected ? std::min(unix_time(*collected), now) : now},
              {"reading", reading}};
}

Result<Json> queues_part(const Json& record, const std::string& key) {
  const Json& listed = record["queues"];
  if (!listed.is_array() || listed.size() > kMostListedQueues)
    return fail("queues must be a list of up to {} names", kMostListedQueues);
  Json names = Json::array();
  for (const Json& queue : listed) {
    const std::string name = TRY(short_text(queue, "each of queues"));
    if (name.empty() || name == kLocalQueue)
      return fail("queues may have no name that is empty or 'local'");
    names.push_back(name);
  }
  const std::string pool = TRY(short_text(json_field(record, "pool"), "pool"));
  const bool is_own = pool.empty() || !json_field(record, "reading").is_null();
  return Json{{"pool", is_own ? key : pool}, {"queues", names}};
}

// A time in the future is mostly one in the wrong zone, and would falsify the waits.
Result<QueueWorker> posted_worker(const Json& record, double now) {
  QueueWorker worker = TRY(checked_worker(record, now));
  if (worker.queue == kLocalQueue) return fail("the queue 'local' is this daemon's");
  const auto latest =
      std::max({worker.submitted_at, worker.started_at.value_or(worker.submitted_at),
                worker.finished_at.value_or(worker.submitted_at)});
  if (unix_time(latest) > now + kMostClockSkew)
    return fail("{} is in the future; check the clock and the time zone", iso_8601(latest));
  return worker;
}

Result<std::vector<QueueWorker>> posted_workers(const Json& records, double now) {
  if (!records.is_array()) return fail("workers must be a list");
  std::vector<QueueWorker> workers;
  for (const Json& record : records) {
    auto worker = posted_worker(record, now);
    if (!worker) return fail("workers[{}]: {}", workers.size(), worker.error().message);
    workers.push_back(*std::move(worker));
  }
  return workers;
}

// A `node` that is not an object is some other reporter's word for its host.
Result<Json> bodies_of_parts(const Json& record, const std::string& key, double now) {
  const auto has = [&](const char* name) { return !json_field(record, name).is_null(); };
  Json bodies{{"report", nullptr}};
  if (has("reading")) {
    const Json part = TRY(reading_part(record, now));
    bodies["reading"] = part;
    if (const Json& domains = part["reading"]["machine_domains"]; !domains.empty())
      bodies["domains"] = domains;
  }
  if (has("queues")) bodies["queues"] = TRY(queues_part(record, key));
  if (has("workers")) bodies["workers"] = nullptr;
  if (json_field(record, "node").is_object())
    for (const char* name : {"node", "jobs"})
      bodies["node"][name] = TRY(shaped_field(record, name));
  return bodies;
}

}  // namespace

Result<HostReport> HostReport::from(std::string key, const Json& record, double now) {
  if (!check_job_name(key))
    return fail("'{}' is not a key; use letters, digits, '_', '-' and '.'", printable(key, 40));
  HostReport report{.key = std::move(key), .received_at = now, .record = dump(record)};
  const Json stated = TRY(shaped_field(record, "interval"));
  if (stated == 0 || stated > 366 * 86400)
    return fail("interval must be over 0, and at most a year");
  const auto interval = stated.is_null() ? std::nullopt : std::optional(stated.get<double>());
  const Json bodies = TRY(bodies_of_parts(record, report.key, now));
  for (const auto& [name, body] : bodies.items()) report.parts[name] = {now, interval, body};
  if (bodies.contains("workers")) report.workers = TRY(posted_workers(record["workers"], now));
  return report;
}

Result<QueueWorker> checked_worker(const Json& record, double now) {
  QueueWorker worker = TRY(QueueWorker::from(record));
  Json& sample = worker.pool_sample;
  if (sample.is_null()) return worker;
  const auto sampled = TRY(time_in(sample, "sampled_at"));
  if (json_field(sample, "schema") != "pool-sample/1" || !sampled)
    return fail("pool_sample must be a pool-sample/1, with its sampled_at");
  sample["sampled_at"] = iso_time(std::min(unix_time(*sampled), now));
  for (const auto& [name, own] : {std::pair("node", worker.node), std::pair("job", worker.id)}) {
    const std::string given = TRY(short_text(json_field(sample, name), name));
    sample[name] = given.empty() ? own : given;
  }
  sample = TRY(conform(sample, shape_of("pool_sample"), "pool_sample"));
  return worker;
}

std::pair<Json, Json> fullness_of(const Json& reading) {
  const Json& of_cores = json_field(reading, "claimed_core_fraction");
  const Json& of_slots = json_field(reading, "claimed_fraction");
  if (json_field(reading, "partitionable") == true && !of_cores.is_null())
    return {of_cores, "cores"};
  if (of_slots.is_null()) return {};
  return {of_slots, json_field(reading, "unit") == "nodes" ? "nodes" : "slots"};
}

Json reading_of_sample(const Json& sample) {
  const Json& nodes = json_field(sample, "partition", "nodes");
  const Json reading{{"error", json_field(sample, "partition", "error")},
                     {"scheduler", "slurm"},
                     {"unit", "nodes"},
                     {"slots", nodes},
                     {"claimed_fraction", claimed_share(nodes)},
                     {"partitionable", false},
                     {"queue",
                      {{"error", json_field(sample, "machine", "error")},
                       {"running", json_field(sample, "machine", "running_jobs")},
                       {"idle", json_field(sample, "machine", "pending_jobs")},
                       {"busiest", Json::array()}}}};
  return conform(reading, shape_of("reading"), "reading").value_or(Json());
}

std::string iso_time(double time) {
  return iso_8601(QueueWorker::Time(std::chrono::round<std::chrono::microseconds>(Seconds(time))));
}

}  // namespace tidemark
