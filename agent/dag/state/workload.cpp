#include "dag/state/workload.h"

#include <algorithm>

namespace tidemark {
namespace {

Workload::Basis fill_in(DagNode& node, const TaskConfig& task, const TaskLesson& lesson,
                        Amount most_memory) {
  const auto cost = task.cost ? task.cost : lesson.cost;
  node.cost = cost.value_or(Seconds());
  Workload::Basis basis{.cost_known = cost.has_value()};
  if (task.resources.contains(kMemoryMb)) {
    basis.memory = MemoryFrom::declared;
  } else if (const Amount learned = std::min(lesson.memory_mb(), most_memory); learned > 0) {
    node.needs.resources[kMemoryMb] = learned;
    basis.memory = lesson.memory_is_lower_bound ? MemoryFrom::lower_bound : MemoryFrom::learned;
  }
  return basis;
}

void assume_mean_cost(std::vector<DagNode>& nodes, const std::vector<Workload::Basis>& bases) {
  Seconds total{};
  for (const DagNode& node : nodes) total += node.cost;
  const auto known = std::ranges::count_if(bases, &Workload::Basis::cost_known);
  const Seconds mean = total > Seconds() ? total / known : kDefaultCost;
  for (std::size_t i = 0; i < nodes.size(); ++i)
    if (!bases[i].cost_known) nodes[i].cost = mean;
}

}  // namespace

Result<Workload> Workload::of(DagConfig config, const TaskHistory& history) {
  std::vector<DagNode> nodes = nodes_of(config);
  std::vector<Basis> bases;
  for (const TaskConfig& task : config.tasks) {
    const TaskLesson* lesson = history.find(task);
    bases.push_back(fill_in(nodes[bases.size()], task, lesson != nullptr ? *lesson : TaskLesson(),
                            amount_of(config.pool, kMemoryMb)));
  }
  assume_mean_cost(nodes, bases);
  Dag dag = TRY(checked_graph(std::move(nodes), config.pool));
  return Workload{std::move(config), std::move(dag), std::move(bases)};
}

bool Workload::all_costs_known() const { return std::ranges::all_of(bases, &Basis::cost_known); }

}  // namespace tidemark
