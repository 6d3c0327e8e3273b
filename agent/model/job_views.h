// Jobs and their runs, as the API shows them: docs/http-api.md.
#pragma once

#include "model/alert.h"
#include "model/scalars.h"

namespace tidemark {

// Summed over a job's runs that are under way.
struct LiveUse {
  Seconds cpu_seconds{};
  double cpu_percent = 0;
  Bytes rss_bytes = 0;
  Bytes memory_bytes = 0;
};
JSON_FIELDS(LiveUse, cpu_seconds, cpu_percent, rss_bytes, memory_bytes)

struct LastRun {
  std::string run_id;
  Outcome outcome = Outcome::success;
  Moment started_at;
  std::optional<Seconds> duration;
};
JSON_FIELDS(LastRun, run_id, outcome, started_at, duration)

// A task of a DAG, as it is declared.
struct DeclaredTask {
  std::string id;
  Arguments command;
  std::vector<std::string> depends_on;
  Amounts resources;
  std::optional<Seconds> cost;
};
JSON_FIELDS(DeclaredTask, id, command, depends_on, resources, cost)

struct Job {
  std::string name;
  uid_t owner = 0;
  Origin origin = Origin::config;
  std::optional<Arguments> command;
  std::optional<std::string> schedule;
  bool enabled = true;
  bool paused = false;
  bool monitored = true;
  std::optional<std::string> next_run;  // ISO 8601, in the schedule's zone.
  Count running = 0;
  std::optional<LiveUse> running_resources;
  std::optional<LastRun> last_run;
  std::vector<OpenCondition> conditions;
  std::optional<Moment> silenced_until;
  std::vector<std::string> tags;
  RawJson details;  // Its keys depend on the job's origin.
  // These two are only for a DAG that is asked for by name.
  Omittable<bool> fail_fast;
  Omittable<std::vector<DeclaredTask>> tasks;
};
JSON_FIELDS(Job, name, owner, origin, command, schedule, enabled, paused, monitored, next_run,
            running, running_resources, last_run, conditions, silenced_until, tags, details,
            fail_fast, tasks)

struct Spread {
  double mean = 0;
  Figure max;
};
JSON_FIELDS(Spread, mean, max)

struct RunStats {
  Count runs = 0;
  Count success = 0;
  Count failure = 0;
  std::optional<Spread> duration_seconds;
  std::optional<Spread> cpu_seconds;
  std::optional<Spread> max_memory_bytes;
  std::optional<Spread> max_rss_bytes;
};
JSON_FIELDS(RunStats, runs, success, failure, duration_seconds, cpu_seconds, max_memory_bytes,
            max_rss_bytes)

// The daemon passes its runs on as they are stored. A client reads them as a list of Run.
template <typename Item>
struct RunListOf {
  std::string name;
  std::vector<Item> runs;  // Oldest first.
  RunStats stats;
  Omittable<std::vector<RunHeader>> live;  // Only for a DAG.

  BOOST_DESCRIBE_CLASS(RunListOf, (), (name, runs, stats, live), (), ())
  friend constexpr const char* json_name(const RunListOf* /*type*/) { return "RunList"; }
};
using RunList = RunListOf<Run>;

struct LiveSeries {
  std::string run_id;
  Moment started_at;
  std::vector<SeriesPoint> series;
};
JSON_FIELDS(LiveSeries, run_id, started_at, series)

struct MeasuredRun {
  std::string run_id;
  Moment started_at;
  Outcome outcome = Outcome::success;
  Encoded<Resources> resources;  // With its series, and no other list.
};
JSON_FIELDS(MeasuredRun, run_id, started_at, outcome, resources)

struct JobResources {
  std::string name;
  bool monitored = true;
  std::vector<LiveSeries> live;
  std::vector<MeasuredRun> runs;
};
JSON_FIELDS(JobResources, name, monitored, live, runs)

struct Logs : OutputText {
  std::string name;
  bool running = false;
  std::string run_id;
};
JSON_EXTENDS(Logs, (OutputText), name, running, run_id)

struct CpuTable {
  Seconds span_seconds{};
  std::vector<CpuRow> rows;
};
JSON_FIELDS(CpuTable, span_seconds, rows)

// A point of the workers' chart, in percent. One with no figures is a gap.
struct WorkerPoint {
  Moment time;
  std::optional<double> cpu;
  std::optional<double> kernel;
  std::optional<double> busiest;
  std::optional<double> others;
};
JSON_ROW(WorkerPoint, time, cpu, kernel, busiest, others)

struct LiveProcess : ProcessRecord {
  std::optional<Bytes> rss_bytes;
  std::optional<double> cpu_percent;
};
JSON_EXTENDS(LiveProcess, (ProcessRecord), rss_bytes, cpu_percent)

enum class ViewState : std::uint8_t { waiting, reading, paused, unmonitored, finished };
JSON_ENUM(ViewState, waiting, reading, paused, unmonitored, finished)

// One run's threads and processes: docs/workers.md.
struct WorkersView {
  std::string name;
  std::string run_id;
  Moment started_at;
  ViewState state = ViewState::waiting;
  bool first_look = false;
  std::optional<double> read_at;  // Unix time.
  std::optional<Seconds> next_read_seconds;
  std::optional<Workers> workers;
  std::optional<CpuTable> since_opened;
  std::optional<CpuTable> since_start;
  std::vector<WorkerPoint> chart;
  std::vector<LiveProcess> processes;
  std::vector<ProgramRecord> programs;
};
JSON_FIELDS(WorkersView, name, run_id, started_at, state, first_look, read_at, next_read_seconds,
            workers, since_opened, since_start, chart, processes, programs)

// The answer to a request that changes a job. It has the field that tells of that change.
struct JobChange {
  std::string name;
  Omittable<std::string> run_id;
  Omittable<Count> cancelled;
  Omittable<bool> paused;
  Omittable<std::optional<Moment>> silenced_until;
  Omittable<std::vector<Condition>> accepted;
};
JSON_FIELDS(JobChange, name, run_id, cancelled, paused, silenced_until, accepted)

}  // namespace tidemark
