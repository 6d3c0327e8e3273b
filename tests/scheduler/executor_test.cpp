#include "tidemark/executor.h"

#include <atomic>
#include <latch>
#include <sstream>
#include <stdexcept>

#include "scheduler/graphs.h"
#include "support/shell.h"

namespace tidemark::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

Callables each_calling(const Dag& dag, const Callable& callable) {
  Callables callables;
  for (TaskIndex task = 0; task < dag.size(); ++task) callables.emplace(dag.id(task), callable);
  return callables;
}

void do_nothing() {}
void break_down() { throw std::runtime_error("broken"); }

TEST(Executor, WithFourGpusBertRunsBeforeResnetAndThePeakIsThree) {
  const Dag dag = training_dag();
  ResourcePool pool({{kGpu, 4}});
  const auto result = execute(dag, pool, each_calling(dag, do_nothing)).value();
  EXPECT_EQ(result.succeeded, 6U);
  EXPECT_LE(result.tasks.at("train_bert").finished, result.tasks.at("train_resnet").started);
  EXPECT_EQ(pool.timeline().peak_utilization.at(kGpu), 3);
}

TEST(Executor, WithFiveGpusTheyOverlap) {
  const Dag dag = training_dag();
  ResourcePool pool({{kGpu, 5}});
  std::latch both(2);
  auto callables = each_calling(dag, do_nothing);
  callables.at("train_bert") = callables.at("train_resnet") = [&] { both.arrive_and_wait(); };
  EXPECT_EQ(execute(dag, pool, callables)->succeeded, 6U);
  EXPECT_EQ(pool.timeline().peak_utilization.at(kGpu), 5);
}

TEST(Executor, GivesEachTasksValueOrError) {
  const Dag dag = dag_of({{"a"}, {"b", {"a"}}, {"bad"}, {"child", {"bad"}}, {"nosy"}});
  ResourcePool pool({});
  const auto next = [](const CallContext& task) { return task.input<int>("a") + 1; };
  const Callables callables{
      {"a", [] { return 1; }}, {"b", next}, {"bad", break_down}, {"child", next}, {"nosy", next}};
  const auto result = execute(dag, pool, callables, {.fail_fast = false}).value();
  EXPECT_EQ(std::any_cast<int>(result.tasks.at("b").value), 2);
  EXPECT_EQ(result.tasks.at("bad").error, "broken");
  EXPECT_EQ(result.tasks.at("nosy").error, "task 'nosy' does not depend on 'a'");
  EXPECT_FALSE(result.tasks.at("child").started);
  EXPECT_THAT((std::array{result.succeeded, result.failed, result.skipped}), ElementsAre(2, 2, 1));
}

TEST(Executor, RefusesBeforeAnythingStarts) {
  const Dag dag = training_dag();
  auto callables = each_calling(dag, [] { ADD_FAILURE(); });
  ResourcePool small({{kGpu, 2}});
  ResourcePool pool({{kGpu, 4}});
  EXPECT_THAT(execute(dag, small, callables).error(), testing::HasSubstr("needs gpu=3"));
  callables.emplace("typo", do_nothing);
  EXPECT_EQ(execute(dag, pool, callables).error(), "there is a callable for unknown task 'typo'");
  callables.erase("deploy");
  EXPECT_EQ(execute(dag, pool, callables).error(), "task 'deploy' has no callable");
}

TEST(Executor, CallsBackInOrder) {
  const Dag dag = dag_of({{"a", {}, Requirements::gpu(1)}, {"b", {"a"}}});
  ResourcePool pool({{kGpu, 1}});
  std::vector<std::string> heard;
  const auto hear = [&](const std::string& what) {
    return [&heard, what](const std::string& id, const auto&...) { heard.push_back(id + what); };
  };
  execute(dag, pool, {{"a", do_nothing}, {"b", break_down}},
          {.callbacks = {hear(" starts"), hear(" completes"), hear(" fails"), hear(" acquires"),
                         hear(" releases")}});
  EXPECT_THAT(heard, ElementsAre("a acquires", "a starts", "a completes", "a releases",
                                 "b acquires", "b starts", "b fails", "b releases"));
}

TEST(Executor, ACallbackThatThrowsLeavesNothingHeld) {
  const Dag dag = training_dag();
  ResourcePool pool({{kGpu, 5}});
  const auto on_start = [](const std::string& id) {
    if (id == "train_resnet") break_down();
  };
  EXPECT_THROW(execute(dag, pool, each_calling(dag, do_nothing), {.callbacks = {on_start}}),
               std::runtime_error);
  EXPECT_EQ(pool.available(), pool.capacities());
}

TEST(Executor, WritesAChromeTraceInWhichIdsStayText) {
  const std::string id = "\"},\n";
  const Dag dag = dag_of({{id, {}, Requirements::gpu(2)}});
  ResourcePool pool({{kGpu, 2}});
  std::ostringstream text;
  execute(dag, pool, {{id, do_nothing}}, {.tracing = true})->trace->write_chrome_json(text);
  const Json events = Json::parse(text.str())["traceEvents"];
  std::vector<std::string> names;
  for (const Json& event : events) names.push_back(event["name"]);
  EXPECT_THAT(names, ElementsAre("resource_acquired", "gpu", id, id, "resource_released", "gpu"));
  EXPECT_EQ(events[1]["args"]["allocated"], 2);
}

TEST(AsyncExecution, ACancelReachesRunningAndWaitingTasks) {
  const Dag dag = dag_of({{"runs"}, {"waits", {}, Requirements::gpu(1)}, {"later", {"runs"}}});
  ResourcePool pool({{kGpu, 1}});
  const auto outsider = pool.acquire(Requirements::gpu(1));
  AsyncExecution execution(dag, pool, each_calling(dag, [](const CallContext& task) {
                             if (eventually([&] { return task.stop.stop_requested(); }))
                               break_down();
                           }));
  EXPECT_TRUE(eventually([&] { return pool.waiting() == 1; }));
  EXPECT_FALSE(execution.wait_for(0s));
  execution.cancel();
  EXPECT_EQ(execution.get()->cancelled, 3U);
  EXPECT_EQ(pool.waiting(), 0U);
}

TEST(AsyncExecution, TwoShareAPoolWithoutExceedingItOrBreakingADependency) {
  EXPECT_TRUE(rc::check([] {
    const Dag dag = any_dag();
    ResourcePool pool(kSmallPool);
    std::atomic<Amount> memory = 0;
    const auto callables = each_calling(dag, [&](const CallContext& task) {
      const Amount need = amount_of(dag.needs(task.task), kMemoryMb);
      EXPECT_LE(memory += need, kSmallPool.at(kMemoryMb));
      for (const TaskIndex parent : dag.parents(task.task))
        EXPECT_EQ(task.input<TaskIndex>(dag.id(parent)), parent);
      std::this_thread::yield();
      memory -= need;
      return task.task;
    });
    AsyncExecution one(dag, pool, callables);
    AsyncExecution other(dag, pool, callables);
    RC_ASSERT(one.get()->succeeded + other.get()->succeeded == 2 * dag.size());
  }));
}

}  // namespace
}  // namespace tidemark::test
