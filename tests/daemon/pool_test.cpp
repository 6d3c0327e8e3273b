#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class PoolTest : public DaemonTest {
 protected:
  // It prints its GPUs and its pid, and ends when its input does.
  [[nodiscard]] Running needing(const std::string& needs, const std::string& prefix = "") const {
    return start("exec " + prefix + "agent run -o /dev/null --needs " + needs +
                 " -- sh -c 'echo $CUDA_VISIBLE_DEVICES; echo $$; exec cat'");
  }
  [[nodiscard]] bool comes_to(std::size_t holders, std::size_t waiters) const {
    return eventually([&] {
      Json pool = agent("grants");
      return pool["holders"].size() == holders && pool["waiters"].size() == waiters;
    });
  }
};

TEST_F(PoolTest, JobsAndCommandsTakeTurnsAndAreToldTheirGpus) {
  run_daemon(R"([{name: train, resources: {gpu: 2, memory_mb: 64}, executionTimeout: 1h,
                  command: 'echo $CUDA_VISIBLE_DEVICES $TIDEMARK_GRANT_MEMORY_MB'}])",
             "pool: {gpu: 3}");
  Running first = needing("gpu=1");
  EXPECT_EQ(first.read_line(), "0");
  Running second = needing("gpu=1");
  EXPECT_EQ(second.read_line(), "1");
  agent("start train");
  ASSERT_TRUE(comes_to(2, 1));

  const Json pool = Json::parse(http("/pool"));
  EXPECT_EQ(pool["waiters"][0]["label"], "train");
  EXPECT_EQ(pool["waiters"][0]["why"], "needs gpu=2, and 1 of 3 are free");
  EXPECT_EQ(pool["holders"][1]["pid"], second.pid());
  EXPECT_THAT(shell("agent grants").out, HasSubstr("holds GPU 1"));
  EXPECT_EQ(metric(R"(pool_allocated{resource="gpu"})"), 2);
  EXPECT_EQ(metric(R"(pool_wanted{resource="gpu"})"), 2);
  EXPECT_EQ(metric("pool_waiters"), 1);

  EXPECT_EQ(first.finish().status, 0);
  const Json run = await_runs("train", 1)[0];
  EXPECT_EQ(agent("logs train")["stdout"], "0,2 64\n");
  EXPECT_GT(run["grant"]["wait_seconds"], 0);
  EXPECT_GE(run["started_at"], run["grant"]["granted_at"]);
  EXPECT_TRUE(comes_to(1, 0));
  EXPECT_EQ(metric("pool_grants_total"), 3);
}

TEST_F(PoolTest, AGrantOutlivesAKilledAgentUntilItsCommandEnds) {
  run_daemon("[]", "pool: {gpu: 1}");
  Running holder = needing("gpu=1");
  holder.read_line();
  const pid_t command = std::stoi(holder.read_line());
  ASSERT_TRUE(eventually([&] {
    return (scratch.read("state/own/claims.0") + scratch.read("state/own/claims.1"))
               .find(fmt::format(R"("root":[{},)", command)) != std::string::npos;
  }));
  Running waiter = needing("gpu=1");
  const Running quitter = needing("gpu=1");
  ASSERT_TRUE(comes_to(1, 2));

  kill(holder.pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_running(holder.pid()); }));
  kill(quitter.pid(), SIGKILL);
  ASSERT_TRUE(comes_to(1, 1));
  EXPECT_EQ(agent("grants")["holders"][0]["pid"], holder.pid());
  kill(command, SIGKILL);
  EXPECT_EQ(waiter.read_line(), "0");
}

TEST_F(PoolTest, ARestartKeepsHoldersAndTheLineAndFreesWhatEndedMeanwhile) {
  run_daemon("[{name: late, resources: {gpu: 1}, command: 'echo $CUDA_VISIBLE_DEVICES'}]",
             "pool: {gpu: 2}");
  Running leaver = needing("gpu=1");
  EXPECT_EQ(leaver.read_line(), "0");
  Running stayer = needing("gpu=1");
  EXPECT_EQ(stayer.read_line(), "1");
  Running next = needing("gpu=1");
  ASSERT_TRUE(comes_to(2, 1));
  agent("start late");
  ASSERT_TRUE(comes_to(2, 2));

  kill(stayer.pid(), SIGSTOP);  // It cannot speak for itself.
  stop_daemon(SIGKILL);
  EXPECT_EQ(leaver.finish().status, 0);
  start_daemon();
  EXPECT_EQ(next.read_line(), "0");
  ASSERT_TRUE(comes_to(2, 1));
  kill(stayer.pid(), SIGCONT);
  stayer.finish();
  EXPECT_EQ(await_runs("late", 1)[0]["outcome"], "success");
  EXPECT_EQ(agent("logs late")["stdout"], "1\n");
}

TEST_F(PoolTest, AGrantMadeOnAFullDiskIsRememberedToo) {
  NEEDS_ROOT();
  const std::string on_it = mount_small_disk("4m");
  configure("[]", "pool: {gpu: 2}");
  start_daemon(on_it);
  fill_disk(on_it);
  Running holder = needing("gpu=1");
  EXPECT_EQ(holder.read_line(), "0");
  kill(holder.pid(), SIGSTOP);
  stop_daemon(SIGKILL);
  free_disk(on_it);
  start_daemon(on_it);
  EXPECT_EQ(needing("gpu=1").read_line(), "1");
}

TEST_F(PoolTest, AWaitingJobCanBeCancelledOrFailsWhenThePoolShrinks) {
  run_daemon("[{name: big, resources: {gpu: 2}, command: touch ran}]", "pool: {gpu: 2}");
  Running holder = needing("gpu=1");
  holder.read_line();
  agent("start big");
  ASSERT_TRUE(comes_to(1, 1));
  agent("cancel big");
  const Json cancelled = await_runs("big", 1)[0];
  EXPECT_EQ(cancelled["outcome"], "cancelled");
  EXPECT_EQ(cancelled["grant"]["granted_at"], nullptr);
  EXPECT_EQ(cancelled["duration"], nullptr);

  agent("start big");
  ASSERT_TRUE(comes_to(1, 1));
  configure("[]", "pool: {gpu: 1}");
  signal_daemon(SIGHUP);
  EXPECT_THAT(await_runs("big", 2)[1]["error"].dump(), HasSubstr("the pool has gpu=1"));
  EXPECT_NE(shell("test -e ran").status, 0);
}

TEST_F(PoolTest, AHolderKeepsAGpuThatLeavesThePoolAndComesBack) {
  const auto reload_with = [&](const std::string& pool) {
    configure("[]", "pool: " + pool);
    signal_daemon(SIGHUP);
  };
  run_daemon("[]", "pool: {gpu: 1}");
  Running holder = needing("gpu=1");
  holder.read_line();
  reload_with("{}");
  ASSERT_TRUE(eventually([&] { return !agent("grants")["resources"].contains("gpu"); }));
  EXPECT_EQ(metric("pool_holders"), 1);
  reload_with("{gpu: 2}");
  ASSERT_TRUE(eventually([&] { return metric(R"(pool_capacity{resource="gpu"})") == 2; }));
  EXPECT_EQ(metric(R"(pool_allocated{resource="gpu"})"), 1);
  EXPECT_EQ(needing("gpu=1").read_line(), "1");
}

TEST_F(PoolTest, AQuotaBindsAUserWhoSeesNoOneElsesClaims) {
  NEEDS_ROOT();
  share_programs();
  run_daemon("[]", "pool: {gpu: 3}\nuserQuota: {pool: {gpu: 1}}");
  Running first = needing("gpu=1", kAsNobody);
  first.read_line();
  Running second = needing("gpu=1", kAsNobody);
  ASSERT_TRUE(comes_to(1, 1));
  Running roots = needing("gpu=2");
  EXPECT_EQ(roots.read_line(), "1,2");

  const Json seen = Json::parse(shell(kAsNobody + std::string("agent grants --json")).out);
  EXPECT_EQ(seen["holders"][0]["label"], "sh");
  EXPECT_EQ(seen["holders"][1]["label"], nullptr);
  EXPECT_EQ(seen["holders"][1]["pid"], nullptr);
  EXPECT_THAT(seen["waiters"][0]["why"].dump(), HasSubstr("quota"));
  EXPECT_THAT(needing("gpu=2", kAsNobody).finish().err, HasSubstr("userQuota.pool allows gpu=1"));
  first.finish();
  EXPECT_THAT(second.finish().err, HasSubstr("waiting for the pool"));
}

TEST_F(PoolTest, GpusAreThoseThatTheDaemonMaySee) {
  configure("[]", "pool: {gpu: 4}");
  start_daemon("env CUDA_VISIBLE_DEVICES=5,GPU-ab");
  EXPECT_EQ(needing("gpu=2").read_line(), "5,GPU-ab");
  EXPECT_EQ(metric(R"(pool_capacity{resource="gpu"})"), 2);
}

TEST_F(PoolTest, BadNeedsAreRefusedBeforeAnythingRuns) {
  const auto refusal = [&](const std::string& needs) {
    const Finished run = shell("agent run --needs " + needs + " -- echo ran");
    EXPECT_EQ(run.status, 125);
    EXPECT_EQ(run.out, "");
    return run.err;
  };
  EXPECT_THAT(refusal("gpu=1"), HasSubstr("no daemon answers"));
  configure("[{name: a, command: 'true', resources: {gpu: 2}}]", "pool: {gpu: 1}");
  EXPECT_THAT(shell("agent config check config.yaml").err, HasSubstr("'a' needs gpu=2, but"));
  run_daemon("[]", "pool: {gpu: 1}");
  EXPECT_THAT(refusal("gpu=2"), HasSubstr("needs gpu=2, but the pool has gpu=1"));
  EXPECT_THAT(refusal("gpus=1"), HasSubstr("the pool has gpus=0"));
  EXPECT_THAT(refusal("gpu"), HasSubstr("write it like gpu=1"));
  EXPECT_THAT(refusal("gpu=-1"), HasSubstr("negative"));
  EXPECT_THAT(refusal("gpu=1 --needs gpu=1"), HasSubstr("twice"));
  EXPECT_EQ(record_of("--needs 'gpu = 1' --needs memory_mb=1M true")["grant"]["needs"],
            (Json{{"gpu", 1}, {"memory_mb", 1}}));
}

}  // namespace
}  // namespace tidemark::test
