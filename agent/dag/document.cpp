#include "dag/document.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "report/json.h"

namespace tidemark {
namespace {

using std::chrono::system_clock;

Json seconds_or_null(std::optional<Seconds> time) {
  return time ? Json(std::round(time->count() * 1e6) / 1e6) : Json();
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

std::string time_within(const DagRun& run, Seconds since_start) {
  return iso_8601(run.started_at + std::chrono::round<system_clock::duration>(since_start));
}

Json ids_of(const DagRun& run, std::span<const TaskIndex> tasks) {
  Json ids = Json::array();
  for (const TaskIndex task : tasks) ids.push_back(run.workload.dag.id(task));
  return ids;
}

Json capacities_of(const DagRun& run) {
  Json pool = run.workload.config.pool;
  if (run.on_cluster)
    for (Json& capacity : pool) capacity = nullptr;
  return pool;
}

Json run_fields(const DagRun& run) {
  const auto count = [&](TaskState state) { return run.dispatcher.count(state); };
  return {{"format", 1},
          {"name", run.workload.config.job.name},
          {"state", run.state()},
          {"started_at", iso_8601(run.started_at)},
          {"finished_at", run.duration ? Json(time_within(run, *run.duration)) : Json()},
          {"duration", seconds_or_null(run.elapsed())},
          {"estimated_seconds_left", seconds_or_null(run.time_left())},
          {"counts",
           {{"waiting", run.count_waiting()},
            {"running", run.count_running()},
            {"success", count(TaskState::succeeded)},
            {"failure", count(TaskState::failed)},
            {"skipped", count(TaskState::skipped)},
            {"cancelled", count(TaskState::cancelled)}}},
          {"pool", capacities_of(run)},
          {"peak_utilization", run.timeline.peak()},
          {"peak_memory_bytes", run.peak_memory ? Json(*run.peak_memory) : Json()},
          {"followed_plan", run.dispatcher.follows_plan()},
          {"critical_path", ids_of(run, run.critical_path())},
          {"notes", run.notes}};
}

Json task_fields_of(const DagRun& run, TaskIndex task) {
  const TaskRun& progress = run.tasks[task];
  const Dag& dag = run.workload.dag;
  Json fields;
  fields["state"] = run.state(task);
  fields["why"] = text_or_null(run.why(task));
  fields["depends_on"] = ids_of(run, dag.parents(task));
  fields["needs"] = run.dispatcher.need(task);
  fields["memory_from"] = text_or_null(to_text(progress.memory_from));
  fields["cost"] = run.workload.bases[task].cost_known ? seconds_or_null(dag.cost(task)) : Json();
  fields["attempts"] = progress.attempts;
  fields["resumed"] = progress.resumed;
  return fields;
}

// For a task with no attempt that has the last word.
Json blank_record(const DagRun& run, TaskIndex task) {
  const TaskState state = run.dispatcher.state(task);
  Json record =
      to_json(RunRecord{.command = run.config(task).command, .outcome = Outcome::skipped});
  for (const char* field : {"started_at", "finished_at", "duration"}) record[field] = nullptr;
  if (state <= TaskState::running) record["outcome"] = nullptr;
  if (state == TaskState::running) record["started_at"] = time_within(run, run.tasks[task].started);
  return record;
}

// The document is too large to build as a tree, so the text of its parts is spliced.
class DocumentText {
 public:
  DocumentText(const DagRun& run, const std::function<Status(std::string_view)>& write)
      : run_(run), write_(write) {}

  Status write() {
    add_open_object(run_fields(run_));
    TRY(add_timeline());
    text_ += ",\"tasks\":{";
    for (TaskIndex task = 0; task < run_.tasks.size(); ++task) {
      add_task(task);
      TRY(pass_on_if_long());
    }
    return write_(text_ += "}}\n");
  }

 private:
  // Leaves room for more fields.
  void add_open_object(const Json& object) { (text_ += dump(object)).back() = ','; }

  Status pass_on_if_long() {
    if (text_.size() < 256 * kKiB) return {};
    TRY(write_(text_));
    text_.clear();
    return {};
  }

  Status add_timeline() {
    Json columns = Json::array({"seconds"});
    for (const auto& [resource, capacity] : run_.workload.config.pool) columns.push_back(resource);
    text_ += R"("timeline":{"columns":)" + dump(columns) + R"(,"rows":[)";
    const auto& times = run_.timeline.times();
    for (std::size_t i = 0; i < times.size(); ++i) {
      text_ += fmt::format("{}[{:.6f}", i > 0 ? "," : "", times[i].count());
      for (const Amount held : run_.timeline.row(i)) (text_ += ',') += std::to_string(held);
      text_ += ']';
      TRY(pass_on_if_long());
    }
    text_ += "]}";
    return {};
  }

  void add_task(TaskIndex task) {
    if (task > 0) text_ += ',';
    (text_ += dump(run_.workload.dag.id(task))) += ':';
    add_open_object(task_fields_of(run_, task));
    const std::string& record = run_.tasks[task].record;
    if (run_.dispatcher.state(task) > TaskState::running && !record.empty())
      text_.append(record, 1);
    else
      text_.append(dump(blank_record(run_, task)), 1);
  }

  const DagRun& run_;
  const std::function<Status(std::string_view)>& write_;
  std::string text_;
};

}  // namespace

Status write_document(const DagRun& run, const std::function<Status(std::string_view)>& write) {
  return DocumentText(run, write).write();
}

std::string_view to_text(MemoryFrom from) {
  constexpr std::array<std::string_view, 6> kWords{"",      "declared", "learned", "lower_bound",
                                                   "alike", "raised"};
  return kWords.at(static_cast<std::size_t>(from));
}

}  // namespace tidemark
