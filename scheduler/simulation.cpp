#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include "tidemark/planner.h"

namespace tidemark {

Checked<Plan> simulate(const Dag& dag, const Amounts& capacities, DispatchOptions options) {
  auto dispatcher = DagDispatcher::create(dag, capacities, std::move(options));
  if (!dispatcher) return tl::unexpected(dispatcher.error());
  using End = std::pair<Seconds, TaskIndex>;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends;
  Plan plan{.starts = std::vector<Seconds>(dag.size())};
  for (Seconds& now = plan.makespan; !dispatcher->finished();) {
    while (const auto task = dispatcher->start_next(now)) {
      plan.order.push_back(*task);
      plan.starts[*task] = now;
      ends.emplace(now + dag.cost(*task), *task);
    }
    for (now = ends.top().first; !ends.empty() && ends.top().first <= now; ends.pop())
      dispatcher->finish(ends.top().second, TaskState::succeeded, now);
  }
  return plan;
}

Seconds makespan_bound(const Dag& dag, const Amounts& capacities) {
  Seconds bound{};
  std::map<std::string_view, Seconds> work;
  for (TaskIndex task = 0; task < dag.size(); ++task) {
    bound = std::max(bound, dag.bottom_level(task));
    for (const auto& [resource, amount] : dag.needs(task))
      work[resource] += dag.cost(task) * static_cast<double>(amount);
  }
  for (const auto& [resource, total] : work)
    if (const Amount capacity = amount_of(capacities, resource); capacity > 0)
      bound = std::max(bound, total / static_cast<double>(capacity));
  return bound;
}

}  // namespace tidemark
