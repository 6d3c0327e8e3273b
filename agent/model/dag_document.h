// The document of a DAG's run, as docs/dag.md has it.
#pragma once

#include "model/job.h"
#include "model/scalars.h"

namespace tidemark {

struct TaskProgress {
  std::string state;
  std::optional<std::string> why;
  std::vector<std::string> depends_on;
  Amounts needs;
  std::optional<std::string> memory_from;
  std::optional<Seconds> cost;
  int attempts = 0;
  bool resumed = false;
};
JSON_FIELDS(TaskProgress, state, why, depends_on, needs, memory_from, cost, attempts, resumed)

struct DagTask : TaskProgress, RunRecord {};
JSON_EXTENDS(DagTask, (TaskProgress, RunRecord))

struct TaskCounts {
  Count waiting = 0;
  Count running = 0;
  Count success = 0;
  Count failure = 0;
  Count skipped = 0;
  Count cancelled = 0;
};
JSON_FIELDS(TaskCounts, waiting, running, success, failure, skipped, cancelled)

// A run whose runner wrote nothing has only a name, a state and a start.
struct DagSummary {
  Omittable<int> format;
  std::string name;
  std::string state;
  Moment started_at;
  std::optional<Moment> finished_at;
  std::optional<Seconds> duration;
  std::optional<Seconds> estimated_seconds_left;
  Omittable<TaskCounts> counts;
  Omittable<std::map<std::string, std::optional<Amount>>> pool;
  Omittable<Amounts> peak_utilization;
  std::optional<Bytes> peak_memory_bytes;
  Omittable<bool> followed_plan;
  Omittable<std::vector<std::string>> critical_path;
  Omittable<std::vector<std::string>> notes;
};
JSON_FIELDS(DagSummary, format, name, state, started_at, finished_at, duration,
            estimated_seconds_left, counts, pool, peak_utilization, peak_memory_bytes,
            followed_plan, critical_path, notes)

// What the tasks were granted together, after each change.
struct GrantTable {
  std::vector<std::string> columns;
  std::vector<std::vector<Figure>> rows;
};
JSON_FIELDS(GrantTable, columns, rows)

struct DagDocument : DagSummary {
  Omittable<GrantTable> timeline;
  std::map<std::string, DagTask> tasks;
  ExtraFields extra;
};
JSON_EXTENDS(DagDocument, (DagSummary), timeline, tasks, extra)

// What the daemon adds to the document of a run that it started.
struct DagRunFields {
  std::string run_key;
  std::string trigger;
  int attempt = 1;
  std::optional<WallTime> scheduled_at;
  bool live = false;
  std::optional<Run> run;
};
JSON_FIELDS(DagRunFields, run_key, trigger, attempt, scheduled_at, live, run)

struct DagRunView : DagRunFields, DagDocument {};
JSON_EXTENDS(DagRunView, (DagRunFields, DagDocument))

}  // namespace tidemark
