// Limits and durations hold whatever the daemon, the agent or a reader is doing.
#include <poll.h>

#include "daemon/fixture.h"
#include "protocol/daemon_link.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Supervision : public DaemonTest {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    share_programs();
  }
  // The command says its pid, and ends once there is a file `go`.
  [[nodiscard]] Running hold(const std::string& user, const std::string& options) const {
    shell("rm -f go held record.json");
    return start(fmt::format("exec {}agent run --json -o record.json {} -- sh -c '{}'", user,
                             options, kHeld));
  }
  [[nodiscard]] pid_t held_pid() const {
    EXPECT_TRUE(has_lines("held", 1));
    return std::stoi(scratch.read("held"));
  }
};

TEST_F(Supervision, TheDurationIsTheCommandsOwnThoughTheAgentOrTheDaemonIsStopped) {
  run_daemon("[]");
  for (const bool stops_daemon : {false, true}) {
    const Instant before = now();
    Running run = hold("", "--interval 0.1");
    const pid_t command = held_pid();
    const pid_t stopped = stops_daemon ? daemon_pid() : run.pid();
    kill(stopped, SIGSTOP);
    shell("sleep 0.2; touch go");
    ASSERT_TRUE(eventually([&] { return !is_running(command); }));
    const Seconds at_most = now() - before + Seconds(0.5);
    shell("sleep 1");
    kill(stopped, SIGCONT);
    run.finish();
    EXPECT_THAT(record()["duration"].get<double>(), Between(0.2, at_most.count()));
  }
}

TEST_F(Supervision, ACommandThatOutlastsItsTimeoutWhileTheAgentIsStoppedHasTimedOut) {
  Running run = hold("", "--timeout 2");
  const pid_t command = held_pid();
  kill(run.pid(), SIGSTOP);
  shell("sleep 2; touch go");
  ASSERT_TRUE(eventually([&] { return !is_running(command); }));
  kill(run.pid(), SIGCONT);
  EXPECT_NE(run.finish().status, 0);
  EXPECT_EQ(record()["outcome"], "timeout");
}

TEST_F(Supervision, ATimeoutDoesNotWaitForADaemonThatIsStopped) {
  run_daemon("[]");
  Running run = hold(kAsNobody, "--timeout 1 --interval 0.1");
  const pid_t command = held_pid();
  signal_daemon(SIGSTOP);
  EXPECT_TRUE(eventually([&] { return !is_running(command); }));
  signal_daemon(SIGCONT);
  run.finish();
  EXPECT_EQ(record()["outcome"], "timeout");
}

// The command is killed and reaped before the daemon can tell why.
TEST_F(Supervision, AKillAtTheMemoryLimitIsNamedAndLeavesNoSurvivor) {
  run_daemon("[]");
  Running run = start(fmt::format(
      "exec {}agent run --json -o record.json --interval 600 --max-memory 20M -- sh -c 'sleep 600 "
      "& {}; exec workload hold 60'",
      kAsNobody, kHeld));
  const pid_t command = held_pid();
  signal_daemon(SIGSTOP);
  scratch.write("go", "");
  EXPECT_TRUE(eventually([&] { return !is_running(command); }));
  signal_daemon(SIGCONT);
  run.finish();
  EXPECT_EQ(record()["limit"], "max_memory");
  EXPECT_EQ(record()["resources"]["survivors"], 0);
}

TEST_F(Supervision, AJobserversRunIsOfTheCommandAndNotOfTheToolsThatWereAskedTheirVersion) {
  run_daemon("[]");
  shell("agent run --json -o record.json --jobserver -- sh -c 'sleep 0.1; :'");
  const Json used = record()["resources"];
  EXPECT_EQ(used["processes"], 2);
  EXPECT_EQ(used["top_processes"][1]["command"], "sleep 0.1");
}

TEST_F(Supervision, ARunNestedTooDeeplyForTheDaemonKeepsItsLimits) {
  run_daemon("[]");
  for (const std::string user : {"", kAsNobody}) {
    std::string nested = user;
    for (int depth = 0; depth < 4; ++depth) nested += "agent run -o /dev/null -- ";
    shell(nested + "agent run --json -o record.json --max-memory 20M -- workload grow-forever 1");
    EXPECT_EQ(record()["limit"], "max_memory");
    EXPECT_GT(mib(record()["resources"]["max_memory_bytes"]), 20);
    if (!user.empty())
      EXPECT_THAT(record()["resources"]["inexact_reasons"].dump(), HasSubstr("nest fewer"));
    shell("rm record.json");
  }
}

TEST_F(Supervision, LargeOutputIsStoredAsItIsAndClientsThatDoNotReadItAreDropped) {
  run_daemon("[{name: nuls, maxOutput: 16M, command: head -c 4M /dev/zero}]");
  run_once("nuls");
  EXPECT_EQ(shell("agent logs nuls | cmp -n 4M - /dev/zero").status, 0);
  std::vector<DaemonLink> clients;
  for (int i = 0; i < 6; ++i) {
    clients.push_back(DaemonLink::open(scratch.path() / "agent.sock").value());
    clients.back().send_question(op::logs, {{.job = "nuls"}}, Seconds(30));
  }
  const auto is_dropped = [](const DaemonLink& client) {
    pollfd hung_up{client.fd()};
    return poll(&hung_up, 1, 0) > 0;
  };
  EXPECT_TRUE(eventually([&] { return std::ranges::count_if(clients, is_dropped) == 4; }));
  stop_daemon(SIGTERM);
  EXPECT_LT(std::stoi(shell("du -sm state").out), 6);
}

TEST_F(Supervision, ATaskThatEndsWhileTheDaemonIsStoppedDelaysNoOthersTimeout) {
  shell("cp $(command -v tidemark-service) bin");
  run_daemon("[]");
  scratch.write("dag.yaml", fmt::format("pool: {{cpu_slots: 2}}\ntasks:\n"
                                        "- {{id: late, command: sleep 2.5, executionTimeout: 1s}}\n"
                                        "- {{id: first, command: '{}'}}",
                                        kHeld));
  Running run = start(fmt::format(
      "exec {}agent dag run -q --state-folder dags --json -o record.json dag.yaml", kAsNobody));
  ASSERT_TRUE(has_lines("held", 1));
  signal_daemon(SIGSTOP);
  scratch.write("go", "");
  run.finish();
  signal_daemon(SIGCONT);
  EXPECT_EQ(record()["tasks"]["late"]["outcome"], "timeout");
  EXPECT_EQ(record()["tasks"]["first"]["outcome"], "success");
}

}  // namespace
}  // namespace tidemark::test
