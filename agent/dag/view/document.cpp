#include "dag/view/document.h"

#include <array>

#include "base/units.h"
#include "model/json_text.h"

namespace tidemark {
namespace {

using std::chrono::system_clock;

system_clock::time_point time_within(const DagRun& run, Seconds since_start) {
  return run.started_at + std::chrono::round<system_clock::duration>(since_start);
}

JsonText ids_of(const DagRun& run, std::span<const TaskIndex> tasks) {
  return JsonText::array(tasks, [&](TaskIndex task) { return JsonText(run.config(task).id); });
}

JsonText capacities_of(const DagRun& run) {
  if (!run.on_cluster) return run.workload.config.pool;
  JsonText unknown = JsonText::object({});
  for (const auto& [resource, capacity] : run.workload.config.pool) unknown.add({{resource, {}}});
  return unknown;
}

JsonText run_fields(const DagRun& run) {
  const auto count = [&](TaskState state) { return run.dispatcher.count(state); };
  return JsonText::object(
      {{"format", 1},
       {"name", run.workload.config.job.name},
       {"state", run.state()},
       {"started_at", run.started_at},
       {"finished_at", run.duration ? time_within(run, *run.duration) : JsonText()},
       {"duration", run.elapsed()},
       {"estimated_seconds_left", run.time_left()},
       {"counts", JsonText::object({{"waiting", run.count_waiting()},
                                    {"running", run.count_running()},
                                    {"success", count(TaskState::succeeded)},
                                    {"failure", count(TaskState::failed)},
                                    {"skipped", count(TaskState::skipped)},
                                    {"cancelled", count(TaskState::cancelled)}})},
       {"pool", capacities_of(run)},
       {"peak_utilization", run.timeline.peak()},
       {"peak_memory_bytes", run.peak_memory},
       {"followed_plan", run.dispatcher.follows_plan()},
       {"critical_path", ids_of(run, run.critical_path())},
       {"notes", run.notes}});
}

JsonText task_fields_of(const DagRun& run, TaskIndex task) {
  const TaskRun& progress = run.tasks[task];
  const Dag& dag = run.workload.dag;
  return JsonText::object(
      {{"state", run.state(task)},
       {"why", JsonText::unless_empty(run.why(task))},
       {"depends_on", ids_of(run, dag.parents(task))},
       {"needs", run.dispatcher.need(task)},
       {"memory_from", JsonText::unless_empty(to_text(progress.memory_from))},
       {"cost", run.workload.bases[task].cost_known ? dag.cost(task) : JsonText()},
       {"attempts", progress.attempts},
       {"resumed", progress.resumed}});
}

// For a task with no attempt that has the last word.
Json blank_record(const DagRun& run, TaskIndex task) {
  const TaskState state = run.dispatcher.state(task);
  Json record = to_json(RunRecord{.command = run.redactor.arguments(run.config(task).command),
                                  .outcome = Outcome::skipped});
  for (const char* field : {"started_at", "finished_at", "duration"}) record[field] = nullptr;
  if (state <= TaskState::running) record["outcome"] = nullptr;
  if (state == TaskState::running)
    record["started_at"] = iso_8601(time_within(run, run.tasks[task].started));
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
  void add_open_object(const JsonText& object) { (text_ += object.text()).back() = ','; }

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
      text_ += i > 0 ? ",[" : "[";
      text_ += JsonText(times[i]).text();
      for (const Amount held : run_.timeline.row(i)) (text_ += ',') += std::to_string(held);
      text_ += ']';
      TRY(pass_on_if_long());
    }
    text_ += "]}";
    return {};
  }

  void add_task(TaskIndex task) {
    if (task > 0) text_ += ',';
    (text_ += JsonText(run_.config(task).id).text()) += ':';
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
