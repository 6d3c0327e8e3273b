#include "tidemark/planner.h"

#include <algorithm>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "schedule_builder.h"

namespace tidemark {
namespace {

constexpr double kShareForSearch = 0.01;
constexpr double kLeastGain = 0.02;  // Less would be lost in the noise of real durations.
constexpr Seconds kSimulationPerTask{5e-6};

// A steady-state genetic search over orders of tasks.
class GeneticSearch {
 public:
  GeneticSearch(const Dag& dag, const Amounts& capacities, SearchLimits limits)
      : dag_(dag), builder_(dag, capacities), limits_(limits) {}

  std::vector<TaskIndex> improve(std::vector<TaskIndex> order, Seconds bound) {
    consider(std::move(order));
    const std::size_t founders = population_for_limits();
    for (std::size_t tried = 1; may_go_on(bound); ++tried) {
      consider(tried < founders ? random_order() : offspring());
      if (population_.size() > founders) population_.pop_back();
    }
    return population_.front().order;
  }

 private:
  // Not std's distributions, which differ from one library to the next.
  std::size_t below(std::size_t limit) { return random_() % limit; }

  // Enough members to vary, and few enough to breed for some forty generations.
  [[nodiscard]] std::size_t population_for_limits() const {
    const double arrangements =
        std::min(limits_.time / builder_.effort(), static_cast<double>(limits_.schedules) /
                                                       static_cast<double>(builder_.schedules()));
    return static_cast<std::size_t>(std::clamp(arrangements / 40, 1.0, 200.0));
  }

  [[nodiscard]] bool may_go_on(Seconds bound) const {
    return builder_.schedules() < limits_.schedules && builder_.effort() < limits_.time &&
           builder_.to_seconds(population_.front().makespan) > bound * (1 + 1e-9);
  }

  // A newcomer goes before its equals, so that the search drifts across plateaus.
  void consider(std::vector<TaskIndex> order) {
    Arrangement found = builder_.arrange(std::move(order));
    const auto equals =
        std::ranges::equal_range(population_, found.makespan, {}, &Arrangement::makespan);
    if (std::ranges::count(equals, found.fingerprint, &Arrangement::fingerprint) == 0)
      population_.insert(equals.begin(), std::move(found));
  }

  // By bottom level, as it would be if each cost were off by a random factor.
  std::vector<TaskIndex> random_order() {
    std::vector<TaskIndex> order(dag_.topological_order().begin(), dag_.topological_order().end());
    std::vector<Seconds> levels(dag_.size());
    for (std::size_t place = order.size(); place-- > 0;) {
      const TaskIndex task = order[place];
      for (const TaskIndex child : dag_.children(task))
        levels[task] = std::max(levels[task], levels[child]);
      const auto factor = static_cast<double>(1 + below(1000));
      levels[task] += dag_.cost(task) * factor * factor;
    }
    std::ranges::stable_sort(order, {}, [&](TaskIndex task) { return -levels[task]; });
    return order;
  }

  const std::vector<TaskIndex>& pick_parent() {
    const std::size_t one = below(population_.size());
    return population_[std::min(one, below(population_.size()))].order;
  }

  // The mother's order, with one stretch of it rearranged into the father's.
  std::vector<TaskIndex> offspring() {
    std::vector<TaskIndex> child = pick_parent();
    const auto& father = population_[below(population_.size())].order;
    const std::size_t length = child.size() / 4 + below(child.size() / 2 + 1);
    const auto stretch = std::span(child).subspan(below(child.size() - length + 1), length);
    std::vector<bool> inside(child.size());
    for (const TaskIndex task : stretch) inside[task] = true;
    std::ranges::copy_if(father, stretch.begin(),
                         [&](TaskIndex task) -> bool { return inside[task]; });
    for (std::size_t moves = 2 + below(6); moves > 0; --moves) move_one(child);
    return child;
  }

  // Moves a task to a random place between its last parent and its first child.
  void move_one(std::vector<TaskIndex>& order) {
    const auto from = order.begin() + static_cast<std::ptrdiff_t>(below(order.size()));
    const TaskIndex task = *from;
    auto first = order.erase(from);
    auto last = first;
    while (first != order.begin() && !std::ranges::binary_search(dag_.parents(task), first[-1]))
      --first;
    while (last != order.end() && !std::ranges::binary_search(dag_.children(task), *last)) ++last;
    order.insert(first + static_cast<std::ptrdiff_t>(below(last - first + 1)), task);
  }

  const Dag& dag_;
  ScheduleBuilder builder_;
  SearchLimits limits_;
  std::mt19937_64 random_;
  std::vector<Arrangement> population_;  // Shortest first, and no two alike.
};

// The times of the plan come from the dispatcher itself, so they are those that a run would keep.
Plan improve_plan(const Dag& dag, const Amounts& capacities, Plan plain, SearchLimits limits) {
  const Seconds bound = makespan_bound(dag, capacities);
  if (plain.makespan <= bound * (1 + 1e-9)) return plain;
  Plan found{.order = GeneticSearch(dag, capacities, limits).improve(plain.order, bound),
             .makespan = plain.makespan};
  found = simulate(dag, capacities, {.plan = std::move(found)}).value();
  return found.makespan < plain.makespan ? found : plain;
}

}  // namespace

Checked<Plan> search_plan(const Dag& dag, const Amounts& capacities, SearchLimits limits) {
  return simulate(dag, capacities).map([&](Plan plain) {
    return improve_plan(dag, capacities, std::move(plain), limits);
  });
}

std::optional<Plan> plan_if_it_pays(const Dag& dag, const Amounts& capacities) {
  const Seconds bound = makespan_bound(dag, capacities);
  const Seconds time = bound * kShareForSearch - 2 * dag.size() * kSimulationPerTask;
  if (time <= dag.size() * kSimulationPerTask) return std::nullopt;
  auto plain = simulate(dag, capacities);
  if (!plain) return std::nullopt;
  const Seconds worthwhile = plain->makespan * (1 - kLeastGain);
  if (worthwhile < bound) return std::nullopt;
  Plan plan = improve_plan(dag, capacities, *std::move(plain),
                           {.time = std::min(time, SearchLimits().time)});
  return plan.makespan <= worthwhile ? std::optional(std::move(plan)) : std::nullopt;
}

}  // namespace tidemark
