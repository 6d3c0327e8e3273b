// What is sent with each operation of operations.def, and the replies that are not in model/.
#pragma once

#include "model/batch.h"
#include "model/job.h"
#include "model/usage.h"

namespace tidemark {

// A reply that is not JSON.
struct PlainText {
  std::string text;
};

// Stands in for the reply of an operation that has none.
struct NoReply {};

struct Refusal {
  std::string error;
};
JSON_FIELDS(Refusal, error)

struct HealthReply {
  std::string status = "ok";
};
JSON_FIELDS(HealthReply, status)

// The Router sets `owner` to an ordinary user's own id. Without one, root sees everyone's jobs.
struct OwnerQuery {
  Omittable<uid_t> owner;
};
JSON_FIELDS(OwnerQuery, owner)

// Without an owner, root means the daemon's own job of that name.
struct JobQuery {
  std::string job;
  Omittable<uid_t> owner;

  [[nodiscard]] uid_t job_owner() const { return owner.value_or(geteuid()); }
};
JSON_FIELDS(JobQuery, job, owner)

struct RunsQuery : JobQuery {
  Omittable<Count> limit;
};
JSON_EXTENDS(RunsQuery, (JobQuery), limit)

struct RunQuery : JobQuery {
  Omittable<std::string> run;
};
JSON_EXTENDS(RunQuery, (JobQuery), run)

struct WorkersQuery : RunQuery {
  int resume = 0;
};
JSON_EXTENDS(WorkersQuery, (RunQuery), resume)

struct SilenceRequest : JobQuery {
  Omittable<std::string> for_;  // NOLINT(readability-identifier-naming): `for` is a keyword.
  Omittable<std::string> until;
};
JSON_EXTENDS(SilenceRequest, (JobQuery), for_, until)

struct AlertQuery {
  Omittable<uid_t> owner;
  Omittable<std::string> job;
  Count limit = 100;

  [[nodiscard]] bool admits(const JobKey& key) const {
    return owner.value_or(key.owner) == key.owner && (!job || *job == key.name);
  }
};
JSON_FIELDS(AlertQuery, owner, job, limit)

// The bridge: docs/bridge.md. A `body` is the HTTP request's.

struct AppSync {
  std::string app;
  RawJson body;
};
JSON_FIELDS(AppSync, app, body)

struct SyncReply {
  bool applied = false;
  std::vector<std::string> notes;
};
JSON_FIELDS(SyncReply, applied, notes)

struct AppRunReport : AppSync {
  std::string job;
  std::string run;
};
JSON_EXTENDS(AppRunReport, (AppSync), job, run)

struct AppRunReply {
  std::string job;
  std::string run_id;
  bool changed = false;
};
JSON_FIELDS(AppRunReply, job, run_id, changed)

// Batch pools and the fleet.

struct BatchPoolName {
  std::string pool;
};
JSON_FIELDS(BatchPoolName, pool)

struct QueueName {
  std::string queue;
};
JSON_FIELDS(QueueName, queue)

struct ReportKey {
  std::string key;
};
JSON_FIELDS(ReportKey, key)

struct ReportHistoryQuery : ReportKey {
  std::uint32_t limit = 100;
};
JSON_EXTENDS(ReportHistoryQuery, (ReportKey), limit)

struct PostedReport : ReportKey {
  RawJson body;
};
JSON_EXTENDS(PostedReport, (ReportKey), body)

struct BatchJobNote {
  BatchJob worker;

  [[nodiscard]] Status after_read() const { return worker.after_read(); }
};
JSON_FIELDS(BatchJobNote, worker)

// A code that the gateway will exchange, once, for a session of the dashboard.
struct SignInLink {
  std::string url;
  std::string code;
  Seconds seconds{};
};
JSON_FIELDS(SignInLink, url, code, seconds)

// Measuring a client's tree.

struct TreeRequest {
  std::size_t kept = 0;
  Omittable<Bytes> memory_limit;
};
JSON_FIELDS(TreeRequest, kept, memory_limit)

// What a trusted client needs to go on measuring without the daemon. The descriptors come with it.
struct TreeLoan {
  std::map<std::string, Count> numbers;
  std::vector<std::string> descriptors;
};
JSON_FIELDS(TreeLoan, numbers, descriptors)

struct TreeStatus {
  bool empty = false;
  bool over_limit = false;
};
JSON_FIELDS(TreeStatus, empty, over_limit)

struct TreeRoot {
  pid_t root = 0;
};
JSON_FIELDS(TreeRoot, root)

// Following a run.

// The first message on each connection from a run's shim, or from the agent of a named run.
struct Introduction : RunHeader {
  bool ended = false;
  Omittable<Moment> admitted_at;  // When its wait for the pool ended.
};
JSON_EXTENDS(Introduction, (RunHeader), ended, admitted_at)

struct ReadingList {
  std::vector<Reading> readings;
};
JSON_FIELDS(ReadingList, readings)

struct RunDetail {
  TreeUsage detail;
};
JSON_FIELDS(RunDetail, detail)

struct RunResult {
  Run record;
  Omittable<OutputText> output;  // Only in a spool of format 1; otherwise it is the message's body.

  [[nodiscard]] Status after_read() const { return record.after_read(); }
};
JSON_FIELDS(RunResult, record, output)

struct RunEnding {
  RunResult result;
  bool spooled = false;  // Whether the daemon can also find the result in its spool.

  [[nodiscard]] Status after_read() const { return result.after_read(); }
};
JSON_FIELDS(RunEnding, result, spooled)

}  // namespace tidemark
