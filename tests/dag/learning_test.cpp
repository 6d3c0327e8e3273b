// What is learned from earlier runs, and from the tasks that are running.
#include "base/units.h"
#include "dag/engine/memory_watch.h"
#include "dag/fixture.h"
#include "dag/state/history.h"

namespace tidemark::test {
namespace {

using enum TaskObservation::Ending;
using testing::HasSubstr;
using Learning = DagTest;

TaskObservation seen_on(int day, std::int64_t memory_mb, TaskObservation::Ending ending = success) {
  return {ending, Seconds(10), memory_mb, WallTime(std::chrono::days(20'000 + day))};
}

TEST(Lesson, KeepsTheLargestForALongTimeButNotForEver) {
  TaskLesson lesson;
  lesson.learn(seen_on(0, 320));
  for (int run = 0; run < 1790; ++run) lesson.learn(seen_on(run / 10, 1));
  EXPECT_EQ(lesson.memory_mb(), 320);
  lesson.learn(seen_on(181, 1));
  EXPECT_EQ(lesson.memory_mb(), 1);
}

TEST(Lesson, OfARareTaskLastsForManyRuns) {
  TaskLesson lesson;
  lesson.learn(seen_on(0, 320));
  for (int month = 1; month < 40; ++month) lesson.learn(seen_on(30 * month, 1));
  EXPECT_EQ(lesson.memory_mb(), 320);
}

TEST(Lesson, TakesAKilledRunAsALowerBound) {
  TaskLesson lesson;
  lesson.learn({success, Seconds(60), 100});
  lesson.learn({killed, Seconds(1), 10});
  EXPECT_EQ(lesson.memory_mb(), 100);
  EXPECT_EQ(lesson.cost, Seconds(60));
  lesson.learn({killed, Seconds(90), 200});
  EXPECT_EQ(lesson.memory_mb(), 300);
  EXPECT_EQ(lesson.cost, Seconds(90));
  lesson.learn({success, Seconds(90), 220});
  EXPECT_EQ(lesson.memory_mb(), 220);
}

TEST_F(Learning, RunsSideBySideLoseNothing) {
  const StateFiles files(scratch.path(), "dag");
  const TaskConfig task{"a", {"x"}};
  const TaskConfig other{"b", {"x"}};
  TaskHistory first(files);
  TaskHistory second(files);
  first.note(task, seen_on(0, 70));
  second.note(task, seen_on(0, 30));
  second.note(other, seen_on(0, 5));
  ASSERT_TRUE(first.save() && second.save() && first.load());
  EXPECT_EQ(first.find(task)->memory_mb(), 70);
  EXPECT_EQ(first.find(other)->memory_mb(), 5);
  EXPECT_EQ(first.find({"a", {"x", "changed"}}), nullptr);
}

TEST_F(Learning, LeavesAHistoryOfAnotherFormatAlone) {
  const StateFiles files(scratch.path(), "dag");
  ASSERT_TRUE(files.replace("history", "tidemark dag history 2\n"));
  TaskHistory history(files);
  history.note({"a", {"x"}}, seen_on(0, 1));
  EXPECT_THAT(history.save().error().message, HasSubstr("history 2"));
  EXPECT_EQ(files.read("history"), "tidemark dag history 2\n");
}

TEST(WatchOnMemory, DoubtsANewTaskUntilItSettles) {
  MemoryWatch watch(400 * kMiB);
  watch.begin(0, {.kind = "k"}, Seconds(0));
  EXPECT_EQ(watch.room(), 0);
  watch.observe(0, 80 * kMiB, Seconds(0.1));
  EXPECT_EQ(watch.room(), 0);
  watch.observe(0, 80 * kMiB, Seconds(1));
  EXPECT_EQ(watch.room(), 310 * kMiB);
  watch.end(0, 160 * kMiB);
  EXPECT_EQ(watch.guess("k"), 180 * kMiB);
  watch.begin(1, {.kind = "k"}, Seconds(2));
  EXPECT_EQ(watch.room(), 220 * kMiB);
}

TEST(WatchOnMemory, GuessesBlindlyByTheLargestTaskOfUnknownSize) {
  MemoryWatch watch(400 * kMiB);
  watch.begin(0, {.grant = 200 * kMiB, .known = true, .kind = "declared"}, Seconds(0));
  watch.begin(1, {.kind = "k"}, Seconds(0));
  watch.observe(0, 200 * kMiB, Seconds(1));
  watch.observe(1, 80 * kMiB, Seconds(1));
  EXPECT_EQ(watch.blind_guess(), 90 * kMiB);
  watch.end(1, 300 * kMiB);
  EXPECT_EQ(watch.blind_guess(), 200 * kMiB);
}

TEST(WatchOnMemory, EvictsTheNewestThatAllowsItButNeverTheOldest) {
  MemoryWatch watch(100 * kMiB);
  for (const TaskIndex task : {0, 1, 2, 3}) {
    watch.begin(task, {.may_be_requeued = task != 3}, Seconds(0));
    EXPECT_EQ(watch.choose_victim(), std::nullopt);
  }
  for (const TaskIndex task : {0, 1, 2, 3}) watch.observe(task, 60 * kMiB, Seconds(1));
  for (const TaskIndex victim : {2, 1}) {
    EXPECT_EQ(watch.choose_victim(), victim);
    EXPECT_EQ(watch.choose_victim(), std::nullopt);
    watch.end(victim, {});
  }
  EXPECT_EQ(watch.choose_victim(), std::nullopt);
}

TEST_F(Learning, TheSecondRunAsksForWhatTheFirstUsed) {
  NEEDS_ROOT();
  const auto dag = [](int size) {
    return fmt::format(R"(pool: {{memory_mb: 100, cpu_slots: 4}}
tasks: [{{id: a, command: workload hold 60}}, {{id: b, command: workload hold {}}}])",
                       size);
  };
  write_dag(dag(60));
  const Json first = run();
  EXPECT_EQ(first["tasks"]["a"]["memory_from"], nullptr);
  const Json second = run();
  EXPECT_EQ(second["tasks"]["a"]["memory_from"], "learned");
  EXPECT_EQ(second["tasks"]["a"]["needs"]["memory_mb"],
            mib(first["tasks"]["a"]["resources"]["suggested_memory_bytes"]));
  EXPECT_EQ(second["peak_utilization"]["cpu_slots"], 1);
  write_dag(dag(5));
  EXPECT_EQ(run()["tasks"]["b"]["cost"], nullptr);
}

TEST_F(Learning, ARetryAfterAnEnforcedLimitGetsMore) {
  NEEDS_ROOT();
  write_dag(R"(tasks:
  - {id: a, command: workload hold 50, resources: {memory_mb: 20}, enforceMemory: true,
     onFailure: {retry: {maximumRetries: 5, initialDelay: 0}}})");
  const Json task = run()["tasks"]["a"];
  EXPECT_EQ(task["state"], "success");
  EXPECT_EQ(task["attempts"], 3);
  EXPECT_EQ(task["needs"]["memory_mb"], 80);
}

TEST_F(Learning, AWrongGuessHoldsBackNewTasks) {
  NEEDS_ROOT();
  write_dag(R"(pool: {memory_mb: 100, cpu_slots: 4}
defaults: {resources: {memory_mb: 20}}
tasks:
  - {id: greedy, command: "await go | workload hold-until-told 80 | { read x; touch full; }"}
  - {id: gate, command: await full; sleep 0.05}
  - {id: next, command: test -e go, dependsOn: gate})");
  Running runner = start(documented("2>&1"));
  runner.read_through("] next ");
  EXPECT_THAT(runner.read_line(), HasSubstr("running tasks"));
  scratch.write("go", "");
  EXPECT_EQ(runner.finish().status, 0);
}

TEST_F(Learning, TheNewestTaskIsRequeuedAsALastResort) {
  write_dag(R"(pool: {memory_mb: 100, cpu_slots: 4}
defaults: {resources: {memory_mb: 10}, onFailure: {retry: {maximumRetries: 1}}}
tasks:
  - {id: old, command: "await go | workload hold-until-told 70", cost: 9}
  - {id: new, command: "[ $TIDEMARK_ATTEMPT = 2 ] || await never | workload hold-until-told 70", cost: 1})");
  Running runner = start(documented("--no-plan 2>&1"));
  runner.read_through("overdrawn; it will be tried again");
  scratch.write("go", "");
  EXPECT_EQ(runner.finish().status, 0);
  EXPECT_EQ(document()["tasks"]["old"]["attempts"], 1);
  EXPECT_EQ(document()["tasks"]["new"]["memory_from"], "raised");
}

}  // namespace
}  // namespace tidemark::test
