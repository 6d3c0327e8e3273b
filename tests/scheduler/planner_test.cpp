#include "tidemark/planner.h"

#include "scheduler/graphs.h"

namespace tidemark::test {
namespace {

using namespace std::chrono_literals;

// On two CPUs, longest first takes 7 units, and 3+3 beside 2+2+2 takes 6.
Dag awkward_dag(Seconds unit) {
  std::vector<DagNode> nodes;
  for (const int cost : {3, 3, 2, 2, 2})
    nodes.push_back({std::to_string(nodes.size()), {}, Requirements::cpu(1), cost * unit});
  return dag_of(nodes);
}

const Amounts kTwoCpus{{kCpuSlots, 2}};

TEST(Planner, BeatsBottomLevel) {
  EXPECT_EQ(simulate(awkward_dag(1s), kTwoCpus)->makespan, 7s);
  EXPECT_EQ(search_plan(awkward_dag(1s), kTwoCpus)->makespan, 6s);
  EXPECT_EQ(makespan_bound(awkward_dag(1s), kTwoCpus), 6s);
}

TEST(Planner, PaysOnlyWithTimeToSearchAndSomethingToGain) {
  EXPECT_EQ(plan_if_it_pays(awkward_dag(1s), kTwoCpus)->makespan, 6s);
  EXPECT_FALSE(plan_if_it_pays(awkward_dag(100us), kTwoCpus));
  EXPECT_FALSE(plan_if_it_pays(awkward_dag(1s), {{kCpuSlots, 5}}));
}

Requirements held_at(const Dag& dag, const Plan& plan, Seconds time) {
  Requirements held;
  for (TaskIndex task = 0; task < dag.size(); ++task)
    if (plan.starts[task] <= time && time < plan.starts[task] + dag.cost(task))
      held = held + Requirements{dag.needs(task)};
  return held;
}

TEST(Planner, APlanIsSoundRepeatableAndKeptByTheDispatcher) {
  EXPECT_TRUE(rc::check([] {
    const Dag dag = any_dag();
    const Plan plan = search_plan(dag, kSmallPool, {.schedules = 300}).value();
    for (TaskIndex task = 0; task < dag.size(); ++task) {
      for (const TaskIndex parent : dag.parents(task))
        RC_ASSERT(plan.starts[parent] + dag.cost(parent) <= plan.starts[task]);
      RC_ASSERT(held_at(dag, plan, plan.starts[task]).fits(kSmallPool));
    }
    RC_ASSERT(plan.makespan <= simulate(dag, kSmallPool)->makespan);
    RC_ASSERT(plan.makespan + 1ns >= makespan_bound(dag, kSmallPool));
    RC_ASSERT(plan.order == search_plan(dag, kSmallPool, {.schedules = 300})->order);
    RC_ASSERT(plan.starts == simulate(dag, kSmallPool, {.plan = plan})->starts);
  }));
}

TEST(Planner, CopesWithAWideFanOfDifferentNeeds) {
  constexpr int kTasks = 20000;
  std::vector<DagNode> nodes;
  nodes.reserve(kTasks);
  for (int i = 0; i < kTasks; ++i)
    nodes.push_back({std::to_string(i),
                     {},
                     Requirements::cpu(1) + Requirements::memory(1 + i * 7919 % 30011),
                     Seconds(1 + i % 13)});
  const Dag dag = dag_of(nodes);
  const Amounts pool{{kCpuSlots, 16}, {kMemoryMb, 65536}};
  const Plan plan = search_plan(dag, pool, {.schedules = 3}).value();
  EXPECT_EQ(plan.order.size(), nodes.size());
  EXPECT_LT(plan.makespan, makespan_bound(dag, pool) * 1.1);
}

}  // namespace
}  // namespace tidemark::test
