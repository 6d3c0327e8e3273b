// Checks a posted host report, and splits it into the parts that are remembered.
#pragma once

#include <map>

#include "model/batch.h"
#include "model/node.h"

namespace tidemark {

inline constexpr std::string_view kLocalQueue = "local";

// When a part of a report arrived.
struct Receipt {
  Moment received_at;
  std::optional<Seconds> interval;

  // After how long the part is stale.
  [[nodiscard]] Seconds life() const { return 3 * interval.value_or(Seconds(300)); }
};

template <typename Body>
struct ReportPart : Receipt {
  Body body;
};

// A report need not repeat all that its key has said, so each part is remembered by itself.
struct ReportParts {
  std::optional<ReportPart<RawJson>> report;   // Every report has this part. It has no body.
  std::optional<ReportPart<RawJson>> workers;  // This part has no body either.
  std::optional<ReportPart<DatedReading>> reading;
  std::optional<ReportPart<Counts>> domains;  // From the last reading that had any.
  std::optional<ReportPart<PoolQueues>> queues;
  std::optional<ReportPart<NodeStatus>> node;

  // Takes the parts that `newer` has.
  void update(const ReportParts& newer);
};
// Each field is a row of the ledger's table report_parts.
JSON_FIELDS(ReportParts, report, workers, reading, domains, queues, node)

using PartsByKey = std::map<std::string, ReportParts>;

struct HostReport {
  std::string key;
  Moment received_at;
  RawJson record;
  ReportParts parts;
  std::vector<BatchJob> jobs;

  // `record` is a JSON object that anyone may have written.
  static Result<HostReport> from(std::string key, RawJson record, Moment now);
};

// Gives the job's sample, if it has one, the job's node and id where it lacks them, and a time that
// is not after `now`.
void complete_sample(BatchJob& job, Moment now);

// The fraction that pages show of a reading, and what it is a fraction of.
std::pair<std::optional<Figure>, std::optional<std::string>> fullness_of(
    const PoolReading& reading);

}  // namespace tidemark
