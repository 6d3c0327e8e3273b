#include "tidemark/dispatcher.h"

#include <algorithm>
#include <set>

#include "scheduler/graphs.h"

namespace tidemark::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using enum TaskState;

DagDispatcher dispatch(const Dag& dag, Amounts pool, DispatchOptions options = {}) {
  return DagDispatcher::create(dag, std::move(pool), std::move(options)).value();
}

std::vector<TaskIndex> start_all(DagDispatcher& core, Seconds now = 0s) {
  std::vector<TaskIndex> started;
  while (const auto task = core.start_next(now)) started.push_back(*task);
  return started;
}

const Requirements kOneCpu = Requirements::cpu(1);

TEST(Dispatch, GoesByBottomLevelThenSizeThenIndex) {
  const Dag dag = dag_of({{"a", {}, kOneCpu},
                          {"b", {}, kOneCpu},
                          {"wide", {}, Requirements::cpu(2)},
                          {"early", {}, kOneCpu},
                          {"late", {"early"}}});
  auto core = dispatch(dag, {{kCpuSlots, 9}});
  EXPECT_THAT(start_all(core), ElementsAre(3, 2, 0, 1));
}

TEST(Dispatch, PassesOverATaskThatDoesNotFitAndSaysWhy) {
  const Dag dag = dag_of({{"a", {}, Requirements::gpu(3), 9s},
                          {"b", {}, Requirements::gpu(2), 5s},
                          {"c", {}, Requirements::gpu(1)},
                          {"d", {"a", "b"}}});
  auto core = dispatch(dag, {{kGpu, 4}});
  EXPECT_THAT(start_all(core), ElementsAre(0, 2));
  EXPECT_EQ(core.why_waiting(1), "needs gpu=2, and 0 of 4 are free");
  EXPECT_EQ(core.why_waiting(3), "waits for 'a' and 1 more");
}

TEST(Dispatch, AfterAFailureOnlyWithoutFailFastDoOtherBranchesGoOn) {
  const Dag dag = dag_of({{"bad", {}, kOneCpu}, {"child", {"bad"}}, {"other", {}, kOneCpu}});
  for (const bool fail_fast : {true, false}) {
    auto core = dispatch(dag, {{kCpuSlots, 1}}, {.fail_fast = fail_fast});
    ASSERT_THAT(start_all(core), ElementsAre(0));
    core.finish(0, failed, 1s);
    EXPECT_EQ(core.state(1), skipped);
    EXPECT_EQ(start_all(core).size(), fail_fast ? 0U : 1U);
    EXPECT_EQ(core.finished(), fail_fast);
  }
}

TEST(Dispatch, ResumesButRepeatsWhatComesAfterARepeatedTask) {
  const Dag dag = dag_of({{"a"}, {"b", {"a"}}, {"c", {"b"}}});
  auto core = dispatch(dag, {}, {.done = {0, 2}});
  EXPECT_THAT(start_all(core), ElementsAre(1));
  core.finish(1, succeeded, 1s);
  EXPECT_THAT(start_all(core, 1s), ElementsAre(2));
}

TEST(Dispatch, RetriesAfterADelayWithALargerNeed) {
  const Dag dag = dag_of({{"a", {}, Requirements::memory(60)}});
  auto core = dispatch(dag, {{kMemoryMb, 100}});
  start_all(core);
  core.set_need(0, kMemoryMb, 120);
  core.requeue(0, 5s);
  EXPECT_EQ(core.wake_at(), 5s);
  EXPECT_THAT(start_all(core, 4s), IsEmpty());
  EXPECT_THAT(start_all(core, 5s), ElementsAre(0));
  EXPECT_EQ(core.pool().amounts(0), (Amounts{{kMemoryMb, 100}}));
}

TEST(Dispatch, HoldsBackAllButOneTask) {
  const Dag dag = dag_of({{"a"}, {"b"}});
  auto core = dispatch(dag, {});
  core.hold_back("memory is short");
  EXPECT_THAT(start_all(core), ElementsAre(0));
  EXPECT_EQ(core.why_waiting(1), "memory is short");
  core.hold_back("");
  EXPECT_THAT(start_all(core), ElementsAre(1));
}

TEST(Dispatch, ACancelDropsWhatWaitsForAnotherPool) {
  const Dag dag = dag_of({{"a"}, {"b"}, {"c"}});
  auto core = dispatch(dag, {}, {.most_at_once = 2});
  core.start_next(0s);
  EXPECT_EQ(core.admit_next(0s), 1U);
  EXPECT_EQ(core.admit_next(0s), std::nullopt);
  core.cancel();
  EXPECT_THAT(core.take_dropped(), ElementsAre(1, 2));
  EXPECT_FALSE(core.finished());
  core.finish(0, cancelled, 1s);
  EXPECT_EQ(core.count(cancelled), 3U);
}

TEST(Dispatch, KeepsToAPlanUntilATaskOverruns) {
  const Dag dag = dag_of({{"a", {}, {}, 10s}, {"b", {"a"}}, {"c"}});
  auto core = dispatch(dag, {}, {.plan = Plan{.order = {0, 1, 2}, .makespan = 11s}});
  EXPECT_THAT(start_all(core), ElementsAre(0));
  EXPECT_EQ(core.why_waiting(2), "follows 'b' in the plan");
  EXPECT_THAT(start_all(core, 12s), IsEmpty());
  EXPECT_EQ(core.wake_at(), 15s);
  EXPECT_THAT(start_all(core, 15s), ElementsAre(2));
  EXPECT_FALSE(core.follows_plan());
}

TEST(Dispatch, RefusesAPlanThatCannotBeFollowed) {
  const Dag dag = dag_of({{"a"}, {"b", {"a"}}});
  EXPECT_FALSE(DagDispatcher::create(dag, {}, {.plan = Plan{.order = {1, 0}}}));
  EXPECT_FALSE(DagDispatcher::create(dag, {}, {.plan = Plan{.order = {0}}}));
}

// Ends tasks in any order and in any way, and keeps books of its own.
struct UnrulyRun {
  void start_what_fits() {
    for (const TaskIndex task : start_all(core, now)) {
      RC_ASSERT(!(fail_fast && any_failed));
      RC_ASSERT(!done.contains(task));
      for (const TaskIndex parent : dag.parents(task)) RC_ASSERT(done.contains(parent));
      under_way.push_back(task);
    }
    Requirements held;
    std::set<int> gpus;
    for (const TaskIndex task : under_way) {
      held = held + Requirements{core.need(task)};
      for (const int gpu : core.pool().gpus(task)) RC_ASSERT(gpu < 3 && gpus.insert(gpu).second);
    }
    RC_ASSERT(held.fits(kSmallPool));
  }

  void end_one() {
    std::swap(under_way[any_below(static_cast<int>(under_way.size()))], under_way.back());
    const TaskIndex task = under_way.back();
    under_way.pop_back();
    const int fate = any_below(30);
    if (fate > 27) {
      core.set_need(task, kMemoryMb, any_below(150));
      return core.requeue(task, now + Seconds(any_below(3)));
    }
    core.finish(task, fate == 27 ? failed : succeeded, now);
    any_failed |= fate == 27;
    if (fate < 27) done.insert(task);
  }

  Dag dag = any_dag();
  bool fail_fast = any_below(2) == 0;
  DagDispatcher core =
      dispatch(dag, kSmallPool,
               {.fail_fast = fail_fast,
                .plan = any_below(2) == 0 ? search_plan(dag, kSmallPool, {.schedules = 30}).value()
                                          : std::optional<Plan>()});
  Seconds now{};
  std::vector<TaskIndex> under_way;
  std::set<TaskIndex> done;
  bool any_failed = false;
};

TEST(Dispatch, NeverExceedsACapacityOrBreaksADependency) {
  EXPECT_TRUE(rc::check([] {
    UnrulyRun run;
    for (run.start_what_fits(); !run.core.finished(); run.start_what_fits()) {
      run.now += 1s;
      RC_ASSERT(!run.under_way.empty() || run.core.wake_at().has_value());
      if (!run.under_way.empty()) run.end_one();
    }
    RC_ASSERT(run.core.pool().grants() + run.core.pool().waiting() == 0U);
    const auto is_done = [&](TaskIndex task) { return run.done.contains(task); };
    for (TaskIndex task = 0; task < run.dag.size(); ++task)
      if (run.core.state(task) == skipped && !run.fail_fast)
        RC_ASSERT(!std::ranges::all_of(run.dag.parents(task), is_done));
  }));
}

}  // namespace
}  // namespace tidemark::test
