// What the watchdog has found, as the API shows it.
#pragma once

#include "model/job.h"
#include "tidemark/watch.h"

namespace tidemark {

JSON_ENUM(Condition, missed, failed, stuck, slow, too_short, over_budget)

struct OpenCondition {
  Condition condition = Condition::missed;
  Moment since;
  std::string detail;
  std::optional<std::string> run_id;
  bool from_baseline = false;
};
JSON_FIELDS(OpenCondition, condition, since, detail, run_id, from_baseline)

// Whose condition or alert it is.
struct AlertSubject {
  std::string job;
  uid_t owner = 0;
  Origin origin = Origin::config;
};
JSON_FIELDS(AlertSubject, job, owner, origin)

struct JobCondition : AlertSubject, OpenCondition {
  std::optional<Moment> silenced_until;
};
JSON_EXTENDS(JobCondition, (AlertSubject, OpenCondition), silenced_until)

// A program's part of a run's peak memory.
struct PeakMaker {
  std::string name;
  Bytes bytes = 0;
};
JSON_FIELDS(PeakMaker, name, bytes)

// How large the run was that an alert is about.
struct AlertRun {
  std::string run_id;
  std::optional<Seconds> duration;
  std::optional<Seconds> cpu_seconds;
  std::optional<Bytes> max_memory_bytes;
  std::vector<PeakMaker> peak;  // Largest first.
};
JSON_FIELDS(AlertRun, run_id, duration, cpu_seconds, max_memory_bytes, peak)

struct Alert : AlertSubject {
  std::string id;
  Moment at;
  std::string alert;  // A condition, "recovered" or "notice".
  std::string detail;
  std::vector<std::string> recovered_from;
  std::optional<AlertRun> run;
  std::vector<std::string> undelivered;  // The reporters that have yet to confirm it.
};
JSON_EXTENDS(Alert, (AlertSubject), id, at, alert, detail, recovered_from, run, undelivered)

struct AlertList {
  std::vector<JobCondition> open;
  std::vector<Alert> alerts;  // Newest first.
};
JSON_FIELDS(AlertList, open, alerts)

}  // namespace tidemark
