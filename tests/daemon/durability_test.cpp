// What survives the daemon's death, and a full disk.
#include <sys/socket.h>

#include <thread>

#include "daemon/fixture.h"
#include "protocol/channel.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

using Durability = DaemonTest;

bool all_end(const std::string& pids) {
  const auto runs_on = [](std::string_view pid) { return is_running(*to_number<pid_t>(pid)); };
  return eventually([&] { return std::ranges::none_of(split(pids), runs_on); });
}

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

TEST_F(Durability, ARunWhoseShimIsKilledIsEndedAndInterrupted) {
  run_daemon(fmt::format(
      "[{{name: held, command: 'echo $PPID >shim; setsid sleep 100 & echo $! >>held; {}'}}]",
      kHeld));
  for (const std::size_t round : {1U, 2U}) {
    shell("rm -f held");
    agent("start held");
    ASSERT_TRUE(has_lines("held", 2));
    ASSERT_TRUE(eventually([&] { return shell("grep -r command state/own/running").status == 0; }));
    if (round == 2) stop_daemon(SIGKILL);
    kill(std::stoi(scratch.read("shim")), SIGKILL);
    if (round == 2) start_daemon();
    const Json run = await_runs("held", round).back();
    EXPECT_EQ(run["outcome"], "interrupted");
    EXPECT_EQ(run["duration"], nullptr);
    EXPECT_TRUE(all_end(scratch.read("held")));
  }
}

// Each run fails and is retried at once, so there is always one starting, running or being filed.
TEST_F(Durability, HundredsOfKillsLoseAndDoubleNoRun) {
  configure(
      "[{name: busy, command: 'echo $TIDEMARK_RUN_ID >>ran; false', onFailure: {retry: "
      "{maximumRetries: -1, initialDelay: 15ms, maximumDelay: 15ms}}}]");
#ifdef TIDEMARK_SANITIZED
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
  EXPECT_EQ(metric("state_damaged_files"), 0) << "a crash is no damage";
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

TEST_F(Durability, RunsThatWaitOnJitterOutlastACrashAndAStop) {
  const auto waiting = [&] { return list_folder(scratch.path() / "state/own/running"); };
  run_daemon("[{name: late, command: 'true', schedule: every 1s, jitter: 52w}]");
  ASSERT_TRUE(eventually([&] { return waiting().size() > 1; }));
  const std::string run_id = std::ranges::min(waiting());
  stop_daemon(SIGKILL);
  start_daemon();
  stop_daemon(SIGTERM);
  run_daemon("[{name: late, command: 'echo $TIDEMARK_RUN_ID >>ran', jitter: 1ms}]");
  ASSERT_TRUE(eventually([&] { return waiting().empty(); }));
  EXPECT_EQ(shell("grep -c " + run_id + " ran").out, "1\n");
  for (const Json& run : runs("late")) EXPECT_EQ(run["outcome"], "success");
}

TEST_F(Durability, ARunThatWaitedThroughALongStopFollowsOnMissed) {
  run_daemon(
      "[{name: made-up, command: 'true', onMissed: run-once}, {name: passed, command: 'true'}]");
  stop_daemon(SIGTERM);
  for (const std::string name : {"made-up", "passed", "removed"}) {
    const Json header{{"run_id", name},          {"job", name},
                      {"trigger", "schedule"},   {"attempt", 1},
                      {"scheduled_at", nullptr}, {"started_at", "2001-09-09T01:46:40Z"}};
    scratch.write("state/own/running/" + name, Json{{"waiting", header}, {"until", 1e9}}.dump());
  }
  start_daemon();
  EXPECT_EQ(await_runs("made-up", 1)[0]["outcome"], "success");
  EXPECT_EQ(await_runs("passed", 1)[0]["error"], "the daemon was down when it was to start");
  EXPECT_EQ(await_runs("removed", 1)[0]["error"], "the job was removed");
}

// As when the daemon is killed while it starts the jobs of one second.
TEST_F(Durability, ASlotThatHasItsRunIsNotTakenAgain) {
  run_daemon(fmt::format("[{{name: held, command: '{}', schedule: every 1s}}]", kHeld));
  ASSERT_TRUE(has_lines("held", 2));
  stop_daemon(SIGKILL);
  scratch.write("state/own/clock", std::to_string(std::time(nullptr) - 10));
  start_daemon();
  scratch.write("go", "");
  std::set<std::string> slots;
  for (const Json& run : await_runs("held", 4))
    EXPECT_TRUE(slots.insert(run["scheduled_at"]).second) << run["scheduled_at"];
}

TEST_F(Durability, AfterAStopTheLedgerIsWholeInOneFile) {
  run_daemon("[{name: once, command: 'true'}]");
  run_once("once");
  stop_daemon(SIGTERM);
  shell("rm -f state/own/ledger.db-* state/own/running/*");
  start_daemon();
  EXPECT_EQ(runs("once").size(), 1);
}

TEST_F(Durability, SystemdIsToldOnceTheDaemonAnswers) {
  configure("[]");
  for (const std::string& name :
       {(scratch.path() / "notify").string(), '@' + scratch.path().string()}) {
    const Fd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_un address = socket_address(name).value();
    if (name.starts_with('@')) address.sun_path[0] = '\0';
    ASSERT_EQ(bind(manager.get(), reinterpret_cast<const sockaddr*>(&address),
                   static_cast<socklen_t>(sizeof address.sun_family + name.size())),
              0);
    start_daemon("env NOTIFY_SOCKET=" + name);
    std::array<char, 16> told{};
    EXPECT_GT(recv(manager.get(), told.data(), told.size() - 1, MSG_DONTWAIT), 0);
    EXPECT_STREQ(told.data(), "READY=1");
    stop_daemon(SIGTERM);
  }
}

TEST_F(Durability, AFullDiskIsReportedAndStopsNoJob) {
  NEEDS_ROOT();
  configure("[{name: note, command: 'echo $PPID >>ran'}]");
  const std::string on_disk = mount_small_disk();
  start_daemon(on_disk);
  fill_disk(on_disk);
  for (int i = 0; i < 3; ++i) agent("start note");
  EXPECT_TRUE(has_lines("ran", 3));
  EXPECT_TRUE(eventually([&] { return metric("ledger_unwritten_runs") == 3; }));
  EXPECT_THAT(scratch.read("daemon.log"), HasSubstr("disk is full"));
  free_disk(on_disk);
  for (const Json& run : await_runs("note", 3)) EXPECT_EQ(run["outcome"], "success");
  EXPECT_TRUE(all_end(scratch.read("ran")));  // The shims, once they hear that it is stored.
}

TEST_F(Durability, ACrashOnAFullDiskLosesNoRun) {
  NEEDS_ROOT();
  const std::string within = mount_small_disk();
  configure("[{name: note, command: 'echo $PPID >>ran'}]");
  start_daemon(within);
  fill_disk(within);
  agent("start note");
  ASSERT_TRUE(has_lines("ran", 1));
  shell("XDG_STATE_HOME=$PWD agent run --name named -- true");
  stop_daemon(SIGKILL);
  start_daemon(within);
  shell(within + "rm state/filler; XDG_STATE_HOME=$PWD agent check");
  for (const char* name : {"note", "named"})
    EXPECT_EQ(await_runs(name, 1)[0]["outcome"], "success");
  EXPECT_TRUE(all_end(scratch.read("ran")));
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

TEST_F(Durability, APauseIsNotUndoneByAnOldDagOfTheSameName) {
  run_daemon("[]", "dags: [{name: a, tasks: [{id: t, command: 'true'}]}]");
  run_once("a");
  stop_daemon(SIGTERM);
  run_daemon("[{name: a, command: 'true', schedule: '@yearly'}]");
  agent("pause a");
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(job("a")["paused"], true);
}

TEST_F(Durability, ResumingAJobKeepsTheRunThatWaits) {
  run_daemon(fmt::format("[{{name: a, concurrencyPolicy: Replace, command: 'trap \"\" TERM; {}'}}]",
                         kHeld));
  shell("agent pause a; agent start a");
  ASSERT_TRUE(has_lines("held", 1));
  shell("agent start a; agent resume a; touch go");
  EXPECT_EQ(await_runs("a", 2)[1]["outcome"], "success");
}

// A shim of 0.1.0 leaves its output as JSON.
TEST_F(Durability, ASpoolOfFormat1IsFiledWithItsOutput) {
  run_daemon("[{name: a, command: 'true'}]");
  stop_daemon(SIGTERM);
  scratch.write("state/own/running/0", R"(
{"header":{"run_id":"0","trigger":"manual","attempt":1,"scheduled_at":null,"job":"a","origin":"config","started_at":"2027-01-01T00:00:00.000000+00:00"},"pid":0}

{"result":{"record":{"outcome":"success","started_at":"2027-01-01T00:00:00.000000+00:00","duration":1},"output":{"stdout":"a\u0000","stderr":"b","dropped_bytes":7}}}
)");
  start_daemon();
  await_runs("a", 1);
  const Json logs = agent("logs a");
  EXPECT_EQ(logs["stdout"], std::string("a\0", 2));
  EXPECT_EQ(logs["dropped_bytes"], 7);
  EXPECT_EQ(metric("state_damaged_files"), 0);
}

}  // namespace
}  // namespace tidemark::test
