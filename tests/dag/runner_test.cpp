// The runner, with an executor that runs nothing.
#include "dag/engine/runner.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "base/units.h"
#include "support/shell.h"

namespace tidemark::test {
namespace {

// Checks each start against the graph and the pool, and ends the tasks that the test tells it to.
class PretendExecutor final : public TaskExecutor {
 public:
  PretendExecutor(const Workload& work, Bytes each_holds) : work_(work), each_holds_(each_holds) {}

  [[nodiscard]] std::size_t most_at_once() const override { return 100; }
  void cancel(TaskIndex /*task*/, bool /*at_once*/) override {}
  [[nodiscard]] Instant next_update() const override { return Instant::max(); }
  Bytes memory_in_use(TaskIndex /*task*/) override { return each_holds_; }

  void start(Launch launch, TaskEvents& /*events*/) override {
    const TaskIndex task = launch.task;
    for (const TaskIndex parent : work_.dag.parents(task)) RC_ASSERT(succeeded_.contains(parent));
    RC_ASSERT(!succeeded_.contains(task) && running.emplace(task, launch.grant).second);
    for (const auto& [resource, capacity] : work_.config.pool) {
      Amount held = 0;
      for (const auto& [other, grant] : running) held += amount_of(grant, resource);
      RC_ASSERT(held <= capacity);
    }
  }

  void update(TaskEvents& events) override {
    for (const auto& [task, record] : std::exchange(to_end, {})) {
      running.erase(task);
      if (record.outcome == Outcome::success) succeeded_.insert(task);
      events.ended(task, record);
    }
  }

  std::map<TaskIndex, Amounts> running;  // With their grants.
  std::map<TaskIndex, RunRecord> to_end;

 private:
  const Workload& work_;
  Bytes each_holds_;
  std::set<TaskIndex> succeeded_;
};

void end_any_task(PretendExecutor& executor) {
  const auto& running = executor.running;
  if (running.empty()) return;
  const TaskIndex task =
      std::next(running.begin(), *rc::gen::inRange<std::size_t>(0, running.size()))->first;
  executor.to_end[task] = {
      .outcome = *rc::gen::inRange(0, 8) == 7 ? Outcome::failure : Outcome::success,
      .resources = Resources{.exact = true, .max_memory_bytes = *rc::gen::inRange(0, 150) * kMiB}};
}

DagConfig arbitrary_dag() {
  DagConfig dag{.fail_fast = *rc::gen::arbitrary<bool>(),
                .pool = {{"cpu_slots", 4}, {"licence", 3}, {"memory_mb", 100}}};
  const auto options = std::make_shared<ProcessOptions>();
  options->retry = {.maximum_retries = *rc::gen::inRange(0, 3), .initial_delay = Seconds()};
  for (int i = 0, count = *rc::gen::inRange(0, 30); i < count; ++i) {
    TaskConfig task{.id = fmt::format("t{}", i), .command = {"x"}, .options = options};
    for (const auto& [resource, capacity] : dag.pool)
      if (*rc::gen::arbitrary<bool>())
        task.resources[resource] = *rc::gen::inRange<Amount>(0, capacity + 1);
    while (i > 0 && *rc::gen::inRange(0, 3) > 1)
      task.depends_on.push_back(fmt::format("t{}", *rc::gen::inRange(0, i)));
    dag.tasks.push_back(std::move(task));
  }
  return dag;
}

TEST(DagRunner, BreaksNoCapacityAndNoDependencyAndComesToAnEnd) {
  EXPECT_TRUE(rc::check([] {
    const TaskHistory none(StateFiles("/nonexistent", ""));
    const Workload work = Workload::of(arbitrary_dag(), none).value();
    const auto grants = own_grants(work.config.pool).value();
    DagRun run(work,
               DagDispatcher::create(work.dag, work.config.pool, {work.config.fail_fast}).value(),
               *grants);
    PretendExecutor executor(work, 0);
    Runner runner(run, executor, {});
    for (int step = 0; step < 200 && !run.dispatcher.finished(); ++step) {
      end_any_task(executor);
      runner.advance();
    }
    RC_ASSERT(run.dispatcher.finished());
    for (TaskIndex task = 0; task < work.dag.size(); ++task)
      RC_ASSERT(run.why(task).empty() == (run.state(task) != "skipped"));
  }));
}

TEST(DagRunner, OnAFirstRunATaskLikeNoOtherWaitsForRoomAndThenHoldsNone) {
  DagConfig config{.pool = {{"memory_mb", 300}}};
  for (const char* id : {"a", "b", "c"})
    config.tasks.push_back(
        {.id = id, .command = {id}, .options = std::make_shared<ProcessOptions>()});
  const Workload work = Workload::of(config, TaskHistory(StateFiles("/nonexistent", ""))).value();
  const auto grants = own_grants(config.pool).value();
  DagRun run(work, DagDispatcher::create(work.dag, config.pool).value(), *grants);
  PretendExecutor executor(work, 110 * kMiB);
  Runner runner(run, executor, {});
  const auto advances_to = [&](const auto& condition) {
    return eventually([&] {
      runner.advance();
      return condition();
    });
  };
  ASSERT_TRUE(advances_to([&] { return run.why(2).starts_with("needs memory_mb=124"); }));
  EXPECT_EQ(executor.running.size(), 2);
  executor.to_end[0] = {.outcome = Outcome::success};
  ASSERT_TRUE(advances_to([&] { return executor.running.contains(2); }));
  EXPECT_EQ(executor.running[2], Amounts());
}

}  // namespace
}  // namespace tidemark::test
