#include "dag/engine/dag_run.h"

#include <algorithm>

#include "base/units.h"
#include "exec/spawn.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

std::string describe_trouble(const RunRecord& record) {
  if (record.outcome == Outcome::success) return "";
  if (record.error) return *record.error;
  if (record.limit == Limit::timeout) return "timed out";
  if (record.limit == Limit::max_memory) return "passed its memory limit";
  if (record.outcome == Outcome::cancelled) return "cancelled";
  if (record.outcome == Outcome::skipped) return "withdrawn because another task failed";
  if (record.used(&Resources::oom_kills) > 0U) return "ended by the OOM killer";
  return describe_exit(record.exit_code, record.signal);
}

// Scales a task's cost by how long the finished tasks took against theirs. Known costs and assumed
// ones are scaled apart.
class DurationEstimator {
 public:
  explicit DurationEstimator(const DagRun& run) : run_(run) {
    for (TaskIndex task = 0; task < run.tasks.size(); ++task) {
      if (run.dispatcher.state(task) != TaskState::succeeded) continue;
      Sums& sums = run.workload.bases[task].cost_known ? known_ : assumed_;
      sums.took += run.tasks[task].last->duration;
      sums.cost += run.workload.dag.cost(task);
    }
  }

  // Empty while there is nothing to go by.
  [[nodiscard]] std::optional<Seconds> expected(TaskIndex task) const {
    const bool known = run_.workload.bases[task].cost_known;
    const Sums& sums = known || assumed_.cost == Seconds() ? known_ : assumed_;
    const Seconds cost = run_.workload.dag.cost(task);
    if (sums.cost == Seconds()) return known ? std::optional(cost) : std::nullopt;
    // Against a known cost, the little that a few short tasks have shown counts for little.
    const Seconds prior = known ? cost : Seconds();
    return cost * ((sums.took + prior) / (sums.cost + prior));
  }

 private:
  struct Sums {
    Seconds took{};
    Seconds cost{};
  };

  const DagRun& run_;
  Sums known_;
  Sums assumed_;
};

}  // namespace

std::optional<std::string> AttemptBrief::memory_text() const {
  return memory ? std::optional((exact ? "" : "~") + format_size(*memory)) : std::nullopt;
}

AttemptBrief AttemptBrief::of(const RunRecord& record) {
  AttemptBrief brief{.duration = record.duration.value_or(Seconds()),
                     .trouble = describe_trouble(record)};
  if (const auto& used = record.resources) {
    brief.cpu = used->cpu_total_seconds;
    // A sampled task may have ended before its first sample.
    if (used->exact || used->max_rss_bytes > 0U) brief.memory = used->max_memory_bytes;
    brief.exact = used->exact;
  }
  return brief;
}

GrantTimeline::GrantTimeline(Amounts pool) : held_(std::move(pool)) {
  for (auto& [resource, amount] : held_) amount = 0;
  peak_ = held_;
}

void GrantTimeline::add(Seconds at, const Amounts& grant, int sign) {
  times_.push_back(at);
  for (auto& [resource, held] : held_) {
    cells_.push_back(held += sign * amount_of(grant, resource));
    peak_[resource] = std::max(peak_[resource], held);
  }
}

Redactor redactor_of(const DagConfig& dag) {
  Redactor redactor = dag.job.redactor();
  redactor.add_variables(our_variables());
  return redactor;
}

DagRun::DagRun(const Workload& work, DagDispatcher core, GrantSource& source)
    : workload(work),
      dispatcher(std::move(core)),
      grants(source),
      tasks(work.dag.size()),
      redactor(redactor_of(work.config)),
      timeline(work.config.pool) {
  for (TaskIndex task = 0; task < tasks.size(); ++task)
    tasks[task].memory_from = work.bases[task].memory;
}

std::string_view DagRun::state() const {
  if (!duration) return "running";
  if (dispatcher.count(TaskState::succeeded) == tasks.size()) return "success";
  return cancelled_by ? "cancelled" : "failure";
}

std::string_view DagRun::state(TaskIndex task) const {
  switch (dispatcher.state(task)) {
    case TaskState::running:
      return queued.contains(task) ? "waiting" : "running";
    case TaskState::succeeded:
      return "success";
    case TaskState::failed:
      return "failure";
    case TaskState::skipped:
      return "skipped";
    case TaskState::cancelled:
      return "cancelled";
    default:
      return "waiting";
  }
}

std::size_t DagRun::count_waiting() const {
  return dispatcher.count(TaskState::blocked) + dispatcher.count(TaskState::delayed) +
         dispatcher.count(TaskState::ready) + dispatcher.count(TaskState::admitted) + queued.size();
}

std::size_t DagRun::count_running() const {
  return dispatcher.count(TaskState::running) - queued.size();
}

std::size_t DagRun::count_ended() const { return tasks.size() - count_waiting() - count_running(); }

std::string DagRun::why(TaskIndex task) const {
  if (const auto found = queued.find(task); found != queued.end()) return found->second;
  const TaskState now_in = dispatcher.state(task);
  if (now_in == TaskState::admitted)
    if (std::string reason = grants.why(task); !reason.empty()) return reason;
  if (now_in == TaskState::cancelled && tasks[task].attempts == 0)
    return timed_out ? "did not start before the run timed out"
                     : "did not start before the run was cancelled";
  if (now_in != TaskState::skipped) return dispatcher.why_waiting(task);
  for (const TaskIndex parent : workload.dag.parents(task))
    if (dispatcher.state(parent) == TaskState::failed ||
        dispatcher.state(parent) == TaskState::skipped)
      return fmt::format("depends on '{}', which did not succeed", workload.dag.id(parent));
  return "did not start because another task failed; see failFast";
}

// The longer of two times: the longest chain left, and the work left for the busiest resource.
std::optional<Seconds> DagRun::time_left() const {
  if (duration) return std::nullopt;
  const DurationEstimator estimator(*this);
  const Seconds time = elapsed();
  std::vector<Seconds> ends(tasks.size());
  std::map<std::string_view, Seconds> work;
  Seconds most{};
  for (const TaskIndex task : workload.dag.topological_order()) {
    if (dispatcher.state(task) > TaskState::running) continue;
    auto left = estimator.expected(task);
    if (!left) return std::nullopt;
    if (state(task) == "running") *left -= std::min(*left, time - tasks[task].started);
    for (const TaskIndex parent : workload.dag.parents(task))
      ends[task] = std::max(ends[task], ends[parent]);
    most = std::max(most, ends[task] += *left);
    for (const auto& [resource, amount] : dispatcher.need(task))
      if (amount > 0) work[resource] += *left * amount;
  }
  for (const auto& [resource, sum] : work)
    most = std::max(most, sum / amount_of(workload.config.pool, resource));
  return most;
}

std::vector<TaskIndex> DagRun::critical_path() const {
  std::vector<Seconds> ends(tasks.size(), Seconds(-1));
  const auto end_of = [&](TaskIndex task) { return ends[task]; };
  for (const TaskIndex task : workload.dag.topological_order()) {
    if (!tasks[task].last) continue;
    Seconds before{};
    for (const TaskIndex parent : workload.dag.parents(task))
      before = std::max(before, ends[parent]);
    ends[task] = before + tasks[task].last->duration;
  }
  std::vector<TaskIndex> path;
  for (auto among = workload.dag.topological_order(); !among.empty();
       among = workload.dag.parents(path.back())) {
    const TaskIndex latest = *std::ranges::max_element(among, {}, end_of);
    if (!tasks[latest].last) break;
    path.push_back(latest);
  }
  std::ranges::reverse(path);
  return path;
}

void DagRun::note(std::string text) {
  constexpr std::size_t kMostNotes = 20;
  if (notes.size() < kMostNotes && std::ranges::count(notes, text) == 0)
    notes.push_back(std::move(text));
}

}  // namespace tidemark
