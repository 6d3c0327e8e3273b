// Batch pools, queues, nodes and host reports, as the API shows them: docs/batch-pools.md.
#pragma once

#include "model/batch.h"
#include "model/node.h"

namespace tidemark {

enum class AgeState : std::uint8_t { fresh, stale, absent, error };
JSON_ENUM(AgeState, fresh, stale, absent, error)

// How old some figures are.
struct Freshness {
  AgeState state = AgeState::absent;
  std::optional<Seconds> age_seconds;
  std::string message;
};
JSON_FIELDS(Freshness, state, age_seconds, message)

struct PoolPoint {
  Moment time;
  std::optional<Figure> fullness;
  std::optional<Figure> idle;
  std::optional<Figure> running;
};
JSON_ROW(PoolPoint, time, fullness, idle, running)

struct BatchPool : Freshness {
  std::string name;
  std::string source;  // "collector" or "sample".
  std::optional<Moment> collected_at;
  std::optional<Figure> fullness;
  std::optional<std::string> fullness_of;  // "cores", "slots" or "nodes".
  std::optional<Figure> idle_ahead;
  std::optional<PoolReading> reading;
  std::optional<PoolSample> sample;
  Omittable<std::vector<std::string>> queues;  // Left out within a queue.
  Omittable<std::vector<PoolPoint>> history;   // Only when it is asked for by name.
};
JSON_EXTENDS(BatchPool, (Freshness), name, source, collected_at, fullness, fullness_of, idle_ahead,
             reading, sample, queues, history)

struct BatchPoolList {
  std::vector<BatchPool> pools;
};
JSON_FIELDS(BatchPoolList, pools)

// The figures of a queue's jobs.
struct QueueWorkers : Freshness {
  std::optional<Count> waiting;
  std::optional<Seconds> oldest_waiting_seconds;
  std::optional<Count> running;
  std::optional<Count> started_last_hour;
  std::optional<Count> started_last_day;
  std::optional<Seconds> median_wait_seconds;
  std::optional<Seconds> p90_wait_seconds;
  std::optional<Counts> ended_last_day;
};
JSON_EXTENDS(QueueWorkers, (Freshness), waiting, oldest_waiting_seconds, running, started_last_hour,
             started_last_day, median_wait_seconds, p90_wait_seconds, ended_last_day)

// Why a queue is taken to draw on a pool. It has the fields of the rule that was applied.
struct Evidence {
  Omittable<std::optional<std::string>> listed_by;  // A report's key; null is the configuration.
  Omittable<std::string> prefix;
  Omittable<Count> started;
  Omittable<Count> in_pool;
  Omittable<bool> shared;
  Omittable<Counts> domains;
};
JSON_FIELDS(Evidence, listed_by, prefix, started, in_pool, shared, domains)

struct Attribution {
  std::string pool;               // Empty for none. The API shows it as the queue's pool.
  std::optional<std::string> by;  // "list", "prefix" or "domains", if there is a pool.
  Moment built_at;
  std::optional<Evidence> evidence;
};
JSON_FIELDS(Attribution, by, built_at, evidence)

struct Queue {
  std::string name;
  std::optional<BatchPool> pool;
  std::string pool_message;
  QueueWorkers workers;
  Omittable<Attribution> attribution;  // Only when it is asked for by name.
};
JSON_FIELDS(Queue, name, pool, pool_message, workers, attribution)

struct QueueList {
  std::vector<Queue> queues;
};
JSON_FIELDS(QueueList, queues)

struct FleetNode : Freshness, NodeStatus {
  std::string name;
  bool self = false;
};
JSON_EXTENDS(FleetNode, (Freshness, NodeStatus), name, self)

struct FleetView {
  std::vector<FleetNode> nodes;
};
JSON_FIELDS(FleetView, nodes)

struct HostReportView : Freshness {
  std::string key;
  std::optional<Moment> received_at;
  Omittable<RawJson> record;  // As it was posted. Only when it is asked for by key.
};
JSON_EXTENDS(HostReportView, (Freshness), key, received_at, record)

struct HostReportList {
  std::vector<HostReportView> reports;
};
JSON_FIELDS(HostReportList, reports)

struct PastReport {
  Moment received_at;
  RawJson record;
};
JSON_FIELDS(PastReport, received_at, record)

struct ReportHistory {
  std::string key;
  std::vector<PastReport> reports;  // Oldest first.
};
JSON_FIELDS(ReportHistory, key, reports)

struct ReportReceipt {
  std::string key;
  Omittable<Moment> received_at;  // Left out when a key is forgotten.
};
JSON_FIELDS(ReportReceipt, key, received_at)

}  // namespace tidemark
