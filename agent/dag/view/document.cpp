// A DagDocument may have 100,000 tasks, so it is written part by part and never held whole.
#include "base/json.h"
#include "dag/view/formats.h"
#include "model/dag_document.h"

namespace tidemark {
namespace {

std::vector<std::string> ids_of(const DagRun& run, std::span<const TaskIndex> tasks) {
  std::vector<std::string> ids;
  ids.reserve(tasks.size());
  for (const TaskIndex task : tasks) ids.push_back(run.config(task).id);
  return ids;
}

DagSummary summary_of(const DagRun& run) {
  const auto count = [&](TaskState state) { return run.dispatcher.count(state); };
  std::map<std::string, std::optional<Amount>> pool;
  for (const auto& [resource, capacity] : run.workload.config.pool)
    pool[resource] = run.on_cluster ? std::nullopt : std::optional(capacity);
  return {
      .format = 1,
      .name = run.workload.config.job.name,
      .state = std::string(run.state()),
      .started_at = run.started_at,
      .finished_at = run.duration ? std::optional(run.started_at + *run.duration) : std::nullopt,
      .duration = run.elapsed(),
      .estimated_seconds_left = run.time_left(),
      .counts = TaskCounts{.waiting = run.count_waiting(),
                           .running = run.count_running(),
                           .success = count(TaskState::succeeded),
                           .failure = count(TaskState::failed),
                           .skipped = count(TaskState::skipped),
                           .cancelled = count(TaskState::cancelled)},
      .pool = std::move(pool),
      .peak_utilization = run.timeline.peak(),
      .peak_memory_bytes = run.peak_memory,
      .followed_plan = run.dispatcher.follows_plan(),
      .critical_path = ids_of(run, run.critical_path()),
      .notes = run.notes};
}

TaskProgress progress_of(const DagRun& run, TaskIndex task) {
  const TaskRun& progress = run.tasks[task];
  const Dag& dag = run.workload.dag;
  const MemoryFrom from = progress.memory_from;
  return {
      .state = std::string(run.state(task)),
      .why = unless_empty(run.why(task)),
      .depends_on = ids_of(run, dag.parents(task)),
      .needs = run.dispatcher.need(task),
      .memory_from = unless_empty(from == MemoryFrom::nowhere ? "" : name_of(from)),
      .cost = run.workload.bases[task].cost_known ? std::optional(dag.cost(task)) : std::nullopt,
      .attempts = progress.attempts,
      .resumed = progress.resumed};
}

// For a task that has not ended, or that ended without an attempt.
RunRecord blank_record(const DagRun& run, TaskIndex task) {
  const TaskState state = run.dispatcher.state(task);
  RunRecord record{.command = run.redactor.arguments(run.config(task).command)};
  if (state > TaskState::running) record.outcome = Outcome::skipped;
  if (state == TaskState::running) record.started_at = run.started_at + run.tasks[task].started;
  return record;
}

Status pass_on_if_long(JsonWriter& json, const WritePiece& write) {
  return json.size() < 256 * kKiB ? Status() : write(json.take_piece());
}

Status write_timeline(const DagRun& run, JsonWriter& json, const WritePiece& write) {
  std::vector<std::string> columns{"seconds"};
  for (const auto& [resource, capacity] : run.workload.config.pool) columns.push_back(resource);
  json.open('{');
  json.write_field("columns", columns);
  json.write_key("rows");
  json.open('[');
  const auto& times = run.timeline.times();
  for (std::size_t row = 0; row < times.size(); ++row) {
    json.open('[');
    json.write(times[row]);
    for (const Amount held : run.timeline.row(row)) json.write(held);
    json.close(']');
    TRY(pass_on_if_long(json, write));
  }
  json.close(']');
  json.close('}');
  return {};
}

void write_task(const DagRun& run, TaskIndex task, JsonWriter& json) {
  json.write_key(run.config(task).id);
  json.open('{');
  json.write_fields(progress_of(run, task));
  const auto& record = run.tasks[task].record;
  if (record && run.dispatcher.state(task) > TaskState::running)
    json.write_fields(*record);
  else
    json.write_fields(blank_record(run, task));
  json.close('}');
}

}  // namespace

Status write_document(const DagRun& run, const WritePiece& write) {
  JsonWriter json;
  json.open('{');
  json.write_fields(summary_of(run));
  json.write_key("timeline");
  TRY(write_timeline(run, json, write));
  json.write_key("tasks");
  json.open('{');
  for (TaskIndex task = 0; task < run.tasks.size(); ++task) {
    write_task(run, task, json);
    TRY(pass_on_if_long(json, write));
  }
  json.close('}');
  json.close('}');
  return write(json.finish() + '\n');
}

}  // namespace tidemark
