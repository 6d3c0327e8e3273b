#include <csignal>

#include "support/shell.h"

namespace tidemark::test {
namespace {

class Limits : public ShellTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "ebpf") NEEDS_ROOT();
  }

  // It returns only once no process holds its output open, so a survivor fails the test.
  [[nodiscard]] Finished limited(const std::string& arguments) const {
    return shell(fmt::format("{}--source {} {}", kAgentRun, GetParam(), arguments));
  }
};

TEST_P(Limits, TimeoutEndsDaemonsTooAndSparesOthers) {
  const Running neighbour = start("exec sleep 600");
  EXPECT_EQ(limited("--timeout 1 -- sh -c '(setsid sleep 600 &); exec sleep 600'").status,
            128 + SIGTERM);
  EXPECT_EQ(record()["outcome"], "timeout");
  EXPECT_EQ(record()["limit"], "timeout");
  EXPECT_EQ(record()["resources"]["survivors"], 0);
  EXPECT_TRUE(is_running(neighbour.pid()));
}

TEST_P(Limits, TimeoutKillsWhatIgnoresSigterm) {
  EXPECT_EQ(limited("--timeout 1 --kill-after 100ms -- sh -c 'trap \"\" TERM; sleep 600'").status,
            128 + SIGKILL);
}

TEST_P(Limits, ARunThatALimitEndedNeverExitsWithZero) {
  EXPECT_EQ(limited("--timeout 1 --wait-tree -- sh -c 'sleep 600 &'").status, 124);
  EXPECT_EQ(record()["exit_code"], 0);
}

TEST_P(Limits, CpuTimeCountsTheWholeTree) {
  EXPECT_EQ(limited("--max-cpu-time 0.5 -- workload spin-forever").status, 128 + SIGKILL);
  EXPECT_EQ(record()["limit"], "max_cpu_time");
  EXPECT_EQ(record()["outcome"], "failure");
  EXPECT_GE(record()["resources"]["cpu_total_seconds"], 0.5);
}

TEST_P(Limits, MemoryLimitEndsTheWholeTree) {
  EXPECT_EQ(limited("--max-memory 100M -- workload grow-forever 3").status, 128 + SIGKILL);
  EXPECT_EQ(record()["limit"], "max_memory");
  if (GetParam() == "ebpf")
    EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(100, 108));
}

TEST_P(Limits, MemoryLimitCountsSharedPagesOnceAndNoFiles) {
  EXPECT_EQ(limited("--max-memory 135M -- env HOLD_MS=200 workload forked-workers").status, 0);
  EXPECT_EQ(limited("--max-memory 20M -- env HOLD_MS=200 workload mapped-file").status, 0);
}

TEST_P(Limits, EndsATreeThatKeepsForking) {
  scratch.write("hydra", "sleep 600 & [ $1 -gt 300 ] || sh hydra $(($1 + 1)) & wait");
  EXPECT_NE(limited("--timeout 0.2 --kill-after 0 -- sh hydra 0").status, 0);
  EXPECT_EQ(record()["resources"]["survivors"], 0);
}

TEST_P(Limits, EndsMoreProcessesThanItHasDescriptors) {
  shell(
      fmt::format("ulimit -n 100; {}--source {} --timeout 1 -- sh -c 'for i in $(seq 150); do "
                  "sleep 600 & done; wait'",
                  kAgentRun, GetParam()));
  EXPECT_EQ(record()["resources"]["survivors"], 0);
  EXPECT_LE(record()["resources"]["processes"], 152);
}

TEST_P(Limits, SurvivorsAreReportedAndLeftAlone) {
  Running run = start(fmt::format(
      "{}--source {} -- sh -c 'workload hold-until-told 20 <&3 >fifo & read x <fifo; echo $x' 3<&0",
      std::string("mkfifo fifo; ") + kAgentRun, GetParam()));
  const pid_t survivor = std::stoi(run.read_line());
  ASSERT_TRUE(eventually([&] { return !is_running(run.pid()); }));
  EXPECT_TRUE(is_running(survivor));
  EXPECT_EQ(record()["resources"]["survivors"], 1);
  EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(19.5, 23));
  const Json last = record()["resources"]["top_processes"].back();
  EXPECT_EQ(last["end_seconds"], nullptr);
  EXPECT_THAT(mib(last["peak_share_bytes"]), Between(19.5, 23));
}

TEST_P(Limits, WaitTreeWaitsForSurvivors) {
  EXPECT_EQ(limited("--wait-tree -- sh -c '(sleep 0.2; workload spin 100) & exit 4'").status, 4);
  EXPECT_EQ(record()["resources"]["survivors"], 0);
  EXPECT_GE(record()["resources"]["cpu_total_seconds"], 0.1);
}

INSTANTIATE_TEST_SUITE_P(Both, Limits, testing::Values("ebpf", "proc"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace tidemark::test
