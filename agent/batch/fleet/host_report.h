// What a host report means. Times here are Unix time.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "batch/batch_job.h"

namespace tidemark {

// A report need not repeat all that its key has said, so each part is remembered by itself.
struct ReportPart {
  double received_at = 0;
  std::optional<double> interval;
  Json body;
};

// "report": null, for any report at all.       "workers": null.
// "reading": {collected_at, reading}.          "domains": of the last reading that had them.
// "queues": {pool, queues}.                    "node": {node, jobs}.
using ReportParts = std::map<std::string, ReportPart>;

struct HostReport {
  std::string key;
  double received_at = 0;
  std::string record;
  ReportParts parts;
  std::vector<QueueWorker> workers;

  static Result<HostReport> from(std::string key, const Json& record, double now);
};

inline constexpr std::string_view kLocalQueue = "local";

// With its sample, if it has one, in the form of pool-sample/1 and not dated after `now`.
Result<QueueWorker> checked_worker(const Json& record, double now);

// The fraction that pages show of a reading, and what it is a fraction of. Both may be null.
std::pair<Json, Json> fullness_of(const Json& reading);
Json reading_of_sample(const Json& sample);

std::string iso_time(double time);

}  // namespace tidemark
