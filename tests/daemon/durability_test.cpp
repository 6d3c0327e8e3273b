// What survives the daemon's death, and a full disk.
#include <thread>

#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

using Durability = DaemonTest;

TEST_F(Durability, AJobOutlivesTheDaemonAndStaysExactAndForbidden) {
  NEEDS_ROOT();
  share_programs();
  run_daemon(
      fmt::format("[{{name: long, concurrencyPolicy: Forbid, command: 'echo before; bin/workload "
                  "spin 200; {}; bin/workload hold 50; echo after; exit 5'}}]",
                  kHeld));
  agent("start long");
  ASSERT_TRUE(has_lines("held", 1));
  for (const int signal : {SIGKILL, SIGTERM}) {
    stop_daemon(signal);
    start_daemon();
    EXPECT_THAT(agent("start long")["error"].dump(), HasSubstr("Forbid"));
    EXPECT_TRUE(eventually([&] { return agent("logs long")["stdout"] == "before\n"; }));
  }
  scratch.write("go", "");
  const Json run = await_runs("long", 1)[0];
  EXPECT_EQ(run["exit_code"], 5);
  EXPECT_EQ(run["resources"]["exact"], true);
  EXPECT_GT(run["resources"]["cpu_total_seconds"], 0.2);
  EXPECT_THAT(mib(run["resources"]["max_memory_bytes"]), Between(50, 52));
  EXPECT_EQ(shell("agent logs long").out, "before\nafter\n");
}

TEST_F(Durability, ARunThatEndsWithNoDaemonIsFiledAndReportedByTheNext) {
  run_daemon(
      fmt::format("[{{name: held, command: '{}; echo $PPID >shim', onSuccess: {{report: {{shell: "
                  "{{command: echo x >>reported}}}}}}}}]",
                  kHeld));
  agent("start held");
  ASSERT_TRUE(has_lines("held", 1));
  stop_daemon(SIGKILL);
  scratch.write("go", "");
  ASSERT_TRUE(has_lines("shim", 1) &&
              eventually([&] { return !is_running(std::stoi(scratch.read("shim"))); }));
  start_daemon();
  EXPECT_EQ(await_runs("held", 1)[0]["outcome"], "success");
  EXPECT_TRUE(has_lines("reported", 1));
}

TEST_F(Durability, ARunWhoseShimIsGoneTooIsInterrupted) {
  run_daemon(fmt::format("[{{name: held, command: 'echo $PPID >shim; {}'}}]", kHeld));
  agent("start held");
  ASSERT_TRUE(has_lines("held", 1));
  stop_daemon(SIGKILL);
  kill(-std::stoi(scratch.read("shim")), SIGKILL);
  start_daemon();
  const Json run = await_runs("held", 1)[0];
  EXPECT_EQ(run["outcome"], "interrupted");
  EXPECT_EQ(run["duration"], nullptr);
}

// Each run fails and is retried at once, so there is always one starting, running or being filed.
TEST_F(Durability, HundredsOfKillsLoseAndDoubleNoRun) {
  configure(
      "[{name: busy, command: 'echo $TIDEMARK_RUN_ID >>ran; false', onFailure: {retry: "
      "{maximumRetries: -1, initialDelay: 15ms, maximumDelay: 15ms}}}]");
#ifdef __SANITIZE_ADDRESS__
  const int kills = 20;
#else
  const int kills = 300;
#endif
  for (int round = 0; round < kills; ++round) {
    if (round % 4 == 0) {  // Also while it starts and recovers.
      const Running early = start("exec agent daemon -c config.yaml");
      std::this_thread::sleep_for(std::chrono::microseconds(arc4random_uniform(60'000)));
    }
    start_daemon();
    if (job("busy")["running"] == 0) agent("start busy");
    std::this_thread::sleep_for(std::chrono::microseconds(arc4random_uniform(10'000)));
    stop_daemon(SIGKILL);
  }
  start_daemon();
  agent("pause busy");
  ASSERT_TRUE(
      eventually([&] { return list_folder(scratch.path() / "state/own/running").empty(); }));

  const std::string text = scratch.read("ran");
  const auto ran = split(text);
  std::multiset<std::string> recorded;
  for (const Json& run : runs("busy"))
    if (run["outcome"] == "failure") recorded.insert(run["run_id"]);
  EXPECT_GE(ran.size(), kills / 2);
  EXPECT_EQ(metric("job_runs_total{job_name=\"busy\",outcome=\"failure\"}"), ran.size());
  for (const auto& run_id : std::span(ran).last(std::min<std::size_t>(ran.size(), 500)))
    EXPECT_EQ(recorded.count(std::string(run_id)), 1);
}

TEST_F(Durability, APauseARetryAndTheRebootJobAreRemembered) {
  run_daemon(
      "[{name: paused, command: 'true', schedule: '@yearly'}, {name: boot, command: 'true', "
      "schedule: '@reboot'},"
      " {name: flaky, command: 'false', onFailure: {retry: {maximumRetries: 1, initialDelay: "
      "1s}}}]");
  agent("pause paused");
  await_runs("boot", 1);
  run_once("flaky");
  stop_daemon(SIGTERM);
  start_daemon();
  EXPECT_EQ(job("paused")["next_run"], nullptr);
  EXPECT_EQ(await_runs("flaky", 2)[1]["trigger"], "retry");
  EXPECT_EQ(runs("boot").size(), 1);
  agent("resume paused");
  EXPECT_THAT(job("paused")["next_run"].dump(), HasSubstr("-01-01T00:00:00"));
}

TEST_F(Durability, SlotsMissedWhileDownAreMadeUpOnlyIfAsked) {
  run_daemon(
      "[{name: all, command: 'true', schedule: every 1s, onMissed: run-all}, {name: skip, command: "
      "'true', schedule: every 1s}]");
  await_runs("all", 1);
  stop_daemon(SIGTERM);
  shell("sleep 3");
  start_daemon();
  const auto made_up = [&](const char* name) {
    const Json all = runs(name);
    return std::count_if(all.begin(), all.end(), [](const Json& run) {
      return run["trigger"] == "missed" && run["outcome"] == "success";
    });
  };
  EXPECT_TRUE(eventually([&] { return made_up("all") >= 2; }));
  EXPECT_EQ(made_up("skip"), 0);
}

TEST_F(Durability, ASlotThatFallsInARestartStillRuns) {
  const auto slot = std::time(nullptr) + 3;
  run_daemon(
      fmt::format("[{{name: nightly, command: 'true', schedule: '{} * * * * *'}}]", slot % 60));
  stop_daemon(SIGKILL);
  ASSERT_TRUE(eventually([&] { return std::time(nullptr) > slot; }));
  start_daemon();
  EXPECT_EQ(await_runs("nightly", 1)[0]["outcome"], "success");
}

TEST_F(Durability, ARunThatWasWaitingAtAStopIsRecorded) {
  run_daemon(
      "[{name: late, command: 'true', schedule: every 1s, jitter: 52w}, {name: tick, command: "
      "'true', schedule: every 1s}]");
  await_runs("tick", 1);
  stop_daemon(SIGTERM);
  start_daemon();
  EXPECT_EQ(runs("late")[0]["error"], "the daemon stopped before it could start");
}

TEST_F(Durability, AFullDiskIsReportedAndStopsNoJob) {
  NEEDS_ROOT();
  configure("[{name: note, command: 'echo x >>ran'}]");
  start_daemon(
      "unshare -m sh -c 'mkdir state; mount -t tmpfs -o size=1m,mode=755 none state; exec \"$@\"' "
      "-");
  const std::string filler = fmt::format("/proc/{}/cwd/state/filler", daemon_pid());
  shell("cat /dev/zero >" + filler);
  for (int i = 0; i < 3; ++i) agent("start note");
  EXPECT_TRUE(has_lines("ran", 3));
  EXPECT_TRUE(eventually([&] { return metric("ledger_unwritten_runs") == 3; }));
  EXPECT_THAT(scratch.read("daemon.log"), HasSubstr("disk is full"));
  shell("rm " + filler);
  for (const Json& run : await_runs("note", 3)) EXPECT_EQ(run["outcome"], "success");
}

TEST_F(Durability, ASecondDaemonIsRefusedAndTheStateIsPrivate) {
  run_daemon("[{name: once, command: 'true'}]");
  run_once("once");
  const Finished second = shell("agent daemon -c config.yaml");
  EXPECT_EQ(second.status, 125);
  EXPECT_THAT(second.err, HasSubstr("another daemon is using"));
  EXPECT_EQ(shell("find state/own -perm /077").out, "");
}

TEST_F(Durability, ATokenIsMadeOnceWhenNoneIsSet) {
  configure("[]");
  shell("sed -i 's/, authToken: .*/}/' config.yaml");
  start_daemon();
  const std::string token = scratch.read("state/own/token");
  stop_daemon(SIGTERM);
  start_daemon();
  EXPECT_EQ(shell(fmt::format("curl -s --noproxy '*' -H 'Authorization: Bearer {}' {}/jobs",
                              trim(token), address()))
                .out,
            "[]");
  EXPECT_THAT(http("/jobs", "-o /dev/null -w '%{http_code}'"), "401");
}

}  // namespace
}  // namespace tidemark::test
