#include "tidemark/dag.h"

#include <algorithm>
#include <ranges>

namespace tidemark {
namespace {

// Sums of costs stay finite, and can be counted in milliseconds.
constexpr Seconds kLargestCost = std::chrono::years(100);

auto refuse_task(const std::string& id, const std::string& fault) {
  return tl::unexpected("task '" + id + "' " + fault);
}

}  // namespace

Checked<Dag> Dag::from(std::vector<DagNode> nodes) {
  Dag dag;
  dag.tasks_.reserve(nodes.size());
  dag.by_id_.reserve(nodes.size());
  for (DagNode& node : nodes)
    if (const auto added = dag.add(node); !added) return tl::unexpected(added.error());
  for (TaskIndex task = 0; task < dag.size(); ++task)
    if (const auto linked = dag.link(task, nodes[task].depends_on); !linked)
      return tl::unexpected(linked.error());
  if (const auto sorted = dag.sort(); !sorted) return tl::unexpected(sorted.error());

  for (const TaskIndex task : std::views::reverse(dag.order_)) {
    Seconds below{};
    for (const TaskIndex child : dag.children(task))
      below = std::max(below, dag.bottom_level(child));
    dag.tasks_[task].bottom_level = dag.cost(task) + below;
  }
  return dag;
}

Checked<void> Dag::add(DagNode& node) {
  if (node.id.empty()) return tl::unexpected("task " + std::to_string(size() + 1) + " has no id");
  if (!by_id_.emplace(node.id, size()).second) return refuse_task(node.id, "is defined twice");
  if (node.cost.count() < 0) return refuse_task(node.id, "has a negative cost");
  if (const bool sound = node.cost.count() <= kLargestCost.count(); !sound)
    return refuse_task(node.id, "has a cost that is no time under 100 years");
  Amounts& needs = node.needs.resources;
  if (const auto checked = check_need(needs, needs); !checked)
    return refuse_task(node.id, checked.error());
  tasks_.push_back({.id = std::move(node.id), .needs = std::move(needs), .cost = node.cost});
  return {};
}

Checked<void> Dag::link(TaskIndex task, std::span<const std::string> depends_on) {
  std::vector<TaskIndex>& linked = tasks_[task].parents;
  for (const std::string& name : depends_on) {
    const auto parent = find(name);
    if (!parent) return refuse_task(id(task), "depends on unknown task '" + name + "'");
    linked.push_back(*parent);
  }
  std::ranges::sort(linked);
  linked.erase(std::ranges::unique(linked).begin(), linked.end());
  for (const TaskIndex parent : linked) tasks_[parent].children.push_back(task);
  return {};
}

Checked<void> Dag::sort() {
  std::vector<std::size_t> unmet(size());
  for (TaskIndex task = 0; task < size(); ++task) {
    unmet[task] = parents(task).size();
    if (unmet[task] == 0) order_.push_back(task);
  }
  for (std::size_t done = 0; done < order_.size(); ++done)
    for (const TaskIndex child : children(order_[done]))
      if (--unmet[child] == 0) order_.push_back(child);
  if (order_.size() < size()) return tl::unexpected(describe_cycle(unmet));
  return {};
}

// Each task that could not be sorted has such a parent, so a walk over those must come round.
std::string Dag::describe_cycle(std::span<const std::size_t> unmet) const {
  const auto unsorted = [&](TaskIndex task) { return unmet[task] > 0; };
  const auto step = [&](TaskIndex task) { return *std::ranges::find_if(parents(task), unsorted); };
  TaskIndex first = 0;
  while (!unsorted(first)) ++first;
  for (std::vector<bool> seen(size()); !seen[first]; first = step(first)) seen[first] = true;

  std::string cycle = id(first);
  for (TaskIndex task = step(first); task != first; task = step(task))
    cycle.append(" -> ").append(id(task));
  return "tasks depend on each other in a cycle: " + cycle + " -> " + id(first);
}

Checked<void> Dag::check_against(const Amounts& capacities) const {
  if (auto checked = check_capacities(capacities); !checked) return checked;
  for (const Vertex& task : tasks_)
    if (const auto checked = check_need(task.needs, capacities); !checked)
      return refuse_task(task.id, checked.error());
  return {};
}

std::optional<TaskIndex> Dag::find(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? std::nullopt : std::optional(found->second);
}

DagBuilder& DagBuilder::add_node(std::string id, Requirements needs, Seconds cost) {
  places_.emplace(id, nodes_.size());
  nodes_.push_back({.id = std::move(id), .needs = std::move(needs), .cost = cost});
  return *this;
}

DagBuilder& DagBuilder::add_edge(std::string from, std::string to) {
  edges_.emplace_back(std::move(from), std::move(to));
  return *this;
}

Checked<Dag> DagBuilder::build() const {
  std::vector<DagNode> nodes = nodes_;
  for (const auto& [from, to] : edges_) {
    const auto place = places_.find(to);
    if (place == places_.end())
      return refuse_task(from, "has an edge to unknown task '" + to + "'");
    nodes[place->second].depends_on.push_back(from);
  }
  return Dag::from(std::move(nodes));
}

}  // namespace tidemark
