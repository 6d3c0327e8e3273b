// A run whose output is read slowly, or not at all.
#include <csignal>

#include "dag/fixture.h"

namespace tidemark::test {
namespace {

using DagReader = DagTest;

TEST_F(DagReader, OneThatPausesDelaysNoTimeoutAndLosesNothing) {
  write_dag(R"(
tasks:
  - {id: loud, command: seq 200000}
  - {id: slow, command: sleep 600, executionTimeout: 0.2s, dependsOn: [loud]}
)");
  Running running = start(documented("-q"));
  ASSERT_TRUE(eventually([&] { return Json::accept(scratch.read("run.json")); }));
  EXPECT_EQ(document()["tasks"]["slow"]["outcome"], "timeout");
  const Finished finished = running.finish();
  EXPECT_EQ(split(finished.out).size(), 200'000);
  EXPECT_EQ(finished.status, 1);
}

TEST_F(DagReader, OneThatNeverReadsHoldsUpAnEndlessTaskButNoSignal) {
  write_dag("tasks: [{id: endless, command: 'echo $$ >pid; exec yes'}]");
  const Running running = start(documented());
  const pid_t task = pid_in("pid");
  ASSERT_TRUE(eventually([&, before = std::string()]() mutable {
    const std::string written = shell(fmt::format("sleep 0.3; grep wchar /proc/{}/io", task)).out;
    return std::exchange(before, written) == written;
  }));
  kill(running.pid(), SIGTERM);
  EXPECT_TRUE(eventually([&] { return !is_running(running.pid()) && !is_running(task); }));
  EXPECT_EQ(document()["state"], "cancelled");
}

TEST_F(DagReader, OneThatLeavesEndsTheRunAsItWouldAPipeline) {
  const std::string slow = "{id: slow, command: 'while sleep 0.05; do echo y; done'}";
  for (const std::string& tasks :
       {std::string("{id: fast, command: 'yes'}"), slow,
        slow + ", {id: quiet, command: sleep 600}, {id: a, command: echo y}",
        std::string("{id: cut, command: 'yes', maxOutput: 1K}, {id: a, command: echo y}")}) {
    write_dag("pool: {cpu_slots: 3}\ntasks: [" + tasks + ']');
    EXPECT_EQ(shell("{ (" + dag_run("-q") + "); echo $? >status; } | head -1").out, "y\n");
    EXPECT_EQ(scratch.read("status"), "141\n") << tasks;
  }
}

}  // namespace
}  // namespace tidemark::test
