#include "tidemark/dispatcher.h"

#include <algorithm>
#include <tuple>

namespace tidemark {
namespace {

double share_of_pool(const Amounts& need, const Amounts& capacities) {
  double share = 0;
  for (const auto& [resource, amount] : need)
    if (amount > 0)
      share += static_cast<double>(amount) / static_cast<double>(amount_of(capacities, resource));
  return share;
}

// Any other order would leave the run waiting for ever.
bool is_order_of(const Dag& dag, const std::vector<TaskIndex>& order) {
  std::vector<bool> seen(dag.size());
  const auto was_seen = [&](TaskIndex task) -> bool { return seen[task]; };
  for (const TaskIndex task : order) {
    if (task >= dag.size() || seen[task] || !std::ranges::all_of(dag.parents(task), was_seen))
      return false;
    seen[task] = true;
  }
  return order.size() == dag.size();
}

}  // namespace

Checked<DagDispatcher> DagDispatcher::create(const Dag& dag, Amounts capacities,
                                             DispatchOptions options) {
  if (const auto checked = dag.check_against(capacities); !checked)
    return tl::unexpected(checked.error());
  if (options.plan && !is_order_of(dag, options.plan->order))
    return tl::unexpected<std::string>("the plan was made for another DAG");
  return DagDispatcher(dag, std::move(capacities), std::move(options));
}

DagDispatcher::DagDispatcher(const Dag& dag, Amounts capacities, DispatchOptions options)
    : dag_(&dag),
      pool_(std::move(capacities)),
      fail_fast_(options.fail_fast),
      most_at_once_(std::max<std::size_t>(options.most_at_once, 1)),
      plan_(std::move(options.plan)),
      tasks_(dag.size()) {
  counts_[static_cast<std::size_t>(TaskState::blocked)] = dag.size();
  rank_tasks();
  std::vector<bool> done(dag.size());
  for (const TaskIndex task : options.done) done.at(task) = true;
  for (const TaskIndex task : dag.topological_order()) {
    tasks_[task].unmet = std::ranges::count_if(
        dag.parents(task), [&](TaskIndex parent) { return state(parent) != TaskState::succeeded; });
    if (tasks_[task].unmet > 0) continue;
    if (done[task])
      set_state(task, TaskState::succeeded);
    else
      make_ready(task);
  }
  advance_plan();
}

void DagDispatcher::rank_tasks() {
  std::vector<std::tuple<Seconds, double, TaskIndex>> keys;
  keys.reserve(dag_->size());
  for (TaskIndex task = 0; task < dag_->size(); ++task)
    keys.emplace_back(-dag_->bottom_level(task), -share_of_pool(need(task), pool_.capacities()),
                      task);
  std::ranges::sort(keys);
  for (TaskIndex rank = 0; rank < keys.size(); ++rank)
    tasks_[std::get<TaskIndex>(keys[rank])].rank = rank;
}

std::optional<TaskIndex> DagDispatcher::start_next(Seconds now) {
  const auto task = admit_next(now);
  if (task) start(*task, now);
  return task;
}

std::optional<TaskIndex> DagDispatcher::admit_next(Seconds now) {
  ring_alarms(now);
  if (pool_.grants() >= (held_back_.empty() ? most_at_once_ : 1)) return std::nullopt;
  const auto ticket = pool_.grant_next();
  if (!ticket) return std::nullopt;
  const auto task = static_cast<TaskIndex>(*ticket);
  set_state(task, TaskState::admitted);
  advance_plan();
  return task;
}

void DagDispatcher::start(TaskIndex task, Seconds now) {
  if (state(task) != TaskState::admitted) return;
  set_state(task, TaskState::running);
  tasks_[task].started = now;
  if (plan_) set_alarm(task, now + dag_->cost(task) + tolerance(task));
}

void DagDispatcher::finish(TaskIndex task, TaskState outcome, Seconds now) {
  if (!pool_.granted(task)) return;
  leave_pool(task);
  set_state(task, outcome);
  if (outcome != TaskState::succeeded) {
    abandon_plan();
    skip_descendants(task);
    if (fail_fast_) stop(TaskState::skipped);
    return;
  }
  if (plan_ && std::chrono::abs(now - tasks_[task].started - dag_->cost(task)) > tolerance(task))
    abandon_plan();
  for (const TaskIndex child : dag_->children(task))
    if (--tasks_[child].unmet == 0 && state(child) == TaskState::blocked) make_ready(child);
}

void DagDispatcher::requeue(TaskIndex task, Seconds not_before) {
  if (!pool_.granted(task)) return;
  if (stopped_as_) return drop(task, *stopped_as_);
  leave_pool(task);
  abandon_plan();
  set_state(task, TaskState::delayed);
  set_alarm(task, not_before);
}

void DagDispatcher::cancel() { stop(TaskState::cancelled); }

void DagDispatcher::set_need(TaskIndex task, const std::string& resource, Amount amount) {
  Amounts changed = need(task);
  changed[resource] = std::clamp<Amount>(amount, 0, amount_of(pool_.capacities(), resource));
  if (changed[resource] == 0) changed.erase(resource);
  if (changed == need(task)) return;
  tasks_[task].need = std::move(changed);
  if (state(task) != TaskState::ready) return;
  pool_.release(task);
  join_line(task);
}

void DagDispatcher::resize(TaskIndex task, std::string_view resource, Amount amount) {
  pool_.resize(task, resource, amount);
}

void DagDispatcher::set_state(TaskIndex task, TaskState state) {
  --counts_[static_cast<std::size_t>(std::exchange(tasks_[task].state, state))];
  ++counts_[static_cast<std::size_t>(state)];
}

void DagDispatcher::set_alarm(TaskIndex task, std::optional<Seconds> at) {
  if (const auto old = std::exchange(tasks_[task].alarm, at)) alarms_.erase({*old, task});
  if (at) alarms_.emplace(*at, task);
}

void DagDispatcher::ring_alarms(Seconds now) {
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const TaskIndex task = alarms_.begin()->second;
    set_alarm(task, std::nullopt);
    if (state(task) == TaskState::delayed)
      make_ready(task);
    else
      abandon_plan();
  }
}

void DagDispatcher::make_ready(TaskIndex task) {
  set_state(task, TaskState::ready);
  join_line(task);
}

// The pool refuses only a task that is in line already, and that one keeps its place.
void DagDispatcher::join_line(TaskIndex task) {
  if (has_turn(task)) std::ignore = pool_.request(task, need(task), tasks_[task].rank);
}

void DagDispatcher::leave_pool(TaskIndex task) {
  pool_.release(task);
  set_alarm(task, std::nullopt);
}

void DagDispatcher::drop(TaskIndex task, TaskState state) {
  leave_pool(task);
  set_state(task, state);
  dropped_.push_back(task);
}

void DagDispatcher::skip_descendants(TaskIndex task) {
  for (std::vector<TaskIndex> open{task}; !open.empty();) {
    const TaskIndex parent = open.back();
    open.pop_back();
    for (const TaskIndex child : dag_->children(parent)) {
      if (state(child) != TaskState::blocked) continue;
      drop(child, TaskState::skipped);
      open.push_back(child);
    }
  }
}

void DagDispatcher::stop(TaskState state) {
  if (stopped_as_) return;
  stopped_as_ = state;
  plan_.reset();
  for (TaskIndex task = 0; task < dag_->size(); ++task)
    if (tasks_[task].state < TaskState::running) drop(task, state);
}

bool DagDispatcher::has_turn(TaskIndex task) const { return !plan_ || plan_->order[turn_] == task; }

void DagDispatcher::advance_plan() {
  if (!plan_) return;
  const auto& order = plan_->order;
  while (turn_ < order.size() && state(order[turn_]) >= TaskState::admitted) ++turn_;
  if (turn_ < order.size() && state(order[turn_]) == TaskState::ready) join_line(order[turn_]);
}

void DagDispatcher::abandon_plan() {
  if (!plan_) return;
  plan_.reset();
  for (TaskIndex task = 0; task < dag_->size(); ++task)
    if (state(task) == TaskState::ready) join_line(task);
}

// How far a task may be from its cost before the plan is given up.
Seconds DagDispatcher::tolerance(TaskIndex task) const {
  return std::max(dag_->cost(task) / 2, plan_->makespan / 20);
}

std::optional<Seconds> DagDispatcher::wake_at() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

bool DagDispatcher::finished() const {
  return count(TaskState::succeeded) + count(TaskState::failed) + count(TaskState::skipped) +
             count(TaskState::cancelled) ==
         tasks_.size();
}

const Amounts& DagDispatcher::need(TaskIndex task) const {
  const auto& changed = tasks_[task].need;
  return changed ? *changed : dag_->needs(task);
}

std::string DagDispatcher::why_blocked(TaskIndex task) const {
  const TaskIndex parent = *std::ranges::find_if(
      dag_->parents(task), [&](TaskIndex other) { return state(other) != TaskState::succeeded; });
  const std::size_t others = tasks_[task].unmet - 1;
  return "waits for '" + dag_->id(parent) + "'" +
         (others > 0 ? " and " + std::to_string(others) + " more" : "");
}

std::string DagDispatcher::why_waiting(TaskIndex task) const {
  if (state(task) == TaskState::blocked) return why_blocked(task);
  if (state(task) == TaskState::delayed) return "waits to be tried again";
  if (state(task) == TaskState::admitted) return "waits for its grant";
  if (state(task) != TaskState::ready) return {};
  if (!has_turn(task)) return "follows '" + dag_->id(plan_->order[turn_]) + "' in the plan";
  if (!held_back_.empty() && pool_.grants() > 0) return held_back_;
  if (pool_.grants() >= most_at_once_)
    return "waits for one of the " + std::to_string(most_at_once_) + " tasks allowed at once";
  return pool_.why_waiting(task);
}

}  // namespace tidemark
