// The daemon as unprivileged users meet it.
#include "daemon/fixture.h"
#include "protocol/daemon_link.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Users : public DaemonTest {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    share_programs();
  }

  Finished as_nobody(const std::string& command) const {
    return shell(kAsNobody + command);
  }  // NOLINT(*-nodiscard)
  [[nodiscard]] static std::string measured(const std::string& arguments) {
    return fmt::format("exec {}agent run --json -o record.json {}", kAsNobody, arguments);
  }
  [[nodiscard]] std::size_t attached_hooks() const {
    return split(shell(fmt::format("grep -l ^link_type /proc/{}/fdinfo/*", daemon_pid())).out)
        .size();
  }
};

TEST_F(Users, GetExactFiguresAndLimits) {
  run_daemon("[]");
  shell(measured("-- workload forked-workers"));
  EXPECT_EQ(record()["resources"]["exact"], true);
  EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(120, 122));
  EXPECT_EQ(record()["resources"]["top_processes"].size(), 6);

  shell(measured("--max-memory 100M -- workload grow-forever 3"));
  EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(100, 108));
  shell(measured("--timeout 0.3 -- sh -c '(setsid sleep 600 &); sleep 600'"));
  EXPECT_EQ(record()["resources"]["survivors"], 0);
  shell(measured("--wait-tree --interval 600 -- sh -c 'workload spin 200 &'"));
  EXPECT_GE(record()["resources"]["cpu_total_seconds"], 0.2);
  EXPECT_THAT(as_nobody("agent doctor").out, HasSubstr("ok  daemon       a trial run was exact"));
}

TEST_F(Users, ARunInsideAJobCountsInBoth) {
  run_daemon(
      "[{name: outer, command: 'TIDEMARK_SOCKET=agent.sock bin/agent run --name inner -- "
      "bin/workload hold 60'}]");
  const Json outer = run_once("outer")["resources"];
  const Json inner = runs("inner")[0]["resources"];
  EXPECT_THAT(mib(inner["max_memory_bytes"]), Between(60, 61));
  EXPECT_GT(outer["max_memory_bytes"], inner["max_memory_bytes"]);
}

TEST_F(Users, HooksAreAttachedOnlyAroundRunsAndSurvivorsLeaveNothingBehind) {
  run_daemon("[]");
  EXPECT_EQ(attached_hooks(), 0);
  shell(measured("-- sh -c 'HOLD_MS=4000 workload side-by-side >&- & sleep 0.2'"));
  EXPECT_GT(attached_hooks(), 0);
  EXPECT_TRUE(eventually([&] { return attached_hooks() == 0; }));
  shell(measured("-- workload in-turn"));
  EXPECT_EQ(record()["resources"]["exact"], true);
  EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(50, 51));
}

TEST_F(Users, SeeAndTouchOnlyTheirOwn) {
  run_daemon("[{name: nightly, command: echo secret}, {name: private, command: echo secret}]");
  run_once("nightly");
  run_once("private");
  as_nobody("agent run --name nightly -- sh -c 'exit 7'");

  const Json listed = Json::parse(as_nobody("agent jobs --json").out);
  ASSERT_EQ(listed.size(), 1);
  EXPECT_EQ(listed[0]["owner"], 65534);
  EXPECT_EQ(Json::parse(as_nobody("agent runs nightly --json").out)["runs"][0]["exit_code"], 7);
  for (const char* attempt : {"runs private", "logs private", "logs nightly",
                              "logs nightly --owner 0", "runs nightly --owner 0", "start nightly",
                              "start nightly --owner 0", "cancel private", "pause private"}) {
    const Finished refused = as_nobody(fmt::format("agent {}", attempt));
    EXPECT_EQ(refused.status, 125) << attempt;
    EXPECT_EQ(refused.out, "") << attempt;
  }
  EXPECT_EQ(runs("nightly").size(), 1);
  EXPECT_EQ(runs("nightly --owner 65534")[0]["exit_code"], 7);
  EXPECT_THAT(http("/metrics"), testing::Not(HasSubstr("65534\"")));
  shell("sed -i 's/^web: {/&exportUserJobs: true, /' config.yaml");
  signal_daemon(SIGHUP);
  EXPECT_TRUE(eventually([&] {
    return metric(R"(job_runs_total{job_name="nightly",owner="65534",outcome="failure"})") == 1;
  }));
}

TEST_F(Users, DetailStopsAtAnExecThatGainsCredentials) {
  run_daemon("[]");
  shell("cp /bin/bash bin/elevated; chmod 4755 bin/elevated");
  scratch.write("script", "$PWD/bin/workload hold 30 a-secret-argument; :");
  shell(measured("--max-memory 1G -- sh -c 'elevated -p script; :'"));
  const Json used = record()["resources"];
  EXPECT_EQ(used["processes"], 3);
  EXPECT_THAT(used.dump(), testing::Not(HasSubstr("a-secret-argument")));
  EXPECT_THAT(used["notes"].dump(), HasSubstr("gained credentials"));
}

TEST_F(Users, QuotasBindThemButTheirCommandsStillRun) {
  run_daemon("[]", "userQuota: {liveRuns: 1, jobs: 1}");
  EXPECT_THAT(as_nobody("agent run --name first -- true $(seq 100000)").err,
              testing::Not(HasSubstr("not recorded")));
  EXPECT_THAT(as_nobody("agent run --name second -- true").err,
              HasSubstr("not recorded: you have 1 jobs"));
  shell("cp $(dirname $(command -v agent))/tidemark-service bin");
  EXPECT_EQ(as_nobody("agent forget first").out, "first is forgotten.\n");
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(as_nobody("agent jobs --json").out, "[]\n");
  as_nobody("agent run --name second -- true");
  EXPECT_EQ(runs("second --owner 65534").size(), 1);

  const Running held =
      start(fmt::format("exec {}agent run --name second -- sh -c '{}'", kAsNobody, kHeld));
  ASSERT_TRUE(has_lines("held", 1));
  EXPECT_THAT(shell("agent forget second --owner 65534").err, HasSubstr("second is running"));
  EXPECT_EQ(shell(measured("-- true")).status, 0);
  EXPECT_THAT(record()["resources"]["inexact_reasons"].dump(), HasSubstr("userQuota.liveRuns"));
}

TEST_F(Users, OneUserCannotFillTheMaps) {
  run_daemon("[]");
  shell(measured("-- workload at-once 12400"));
  EXPECT_THAT(record()["resources"]["inexact_reasons"].dump(),
              HasSubstr("one user's runs had more than 12288"));
  shell(measured("-- workload in-turn"));
  EXPECT_EQ(record()["resources"]["exact"], true);
}

TEST_F(Users, ACommandOutlivesADaemonThatDiesOrHangs) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    run_daemon("[]");
    shell("rm -f held go record.json");
    Running run = start(measured(fmt::format("-- sh -c '{}; workload spin 100; exit 3'", kHeld)));
    ASSERT_TRUE(has_lines("held", 1));
    signal_daemon(signal);
    scratch.write("go", "");
    EXPECT_EQ(run.finish().status, 3);
    EXPECT_GE(record()["resources"]["cpu_total_seconds"], 0.1);
    EXPECT_THAT(record()["resources"]["inexact_reasons"].dump(),
                HasSubstr("the daemon stopped answering"));
    EXPECT_EQ(shell(measured("-- sh -c 'exit 4'")).status, 4);
    stop_daemon(SIGKILL);
  }
}

TEST_F(Users, NonsenseOnTheSocketHarmsNothing) {
  run_daemon("[{name: once, command: 'true'}]");
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  for (const std::string& line : std::vector<std::string>{
           "hello", "[]", R"({"ask":7})", R"({"ask":"runs"})",
           R"({"ask":"open_tree","kept":"all"})", R"({"bytes":-1})",
           R"({"tell":"shim","run_id":"1","job":"once","started_at":"2027-01-01T00:00:00+00:00"})",
           R"({"tell":"named","job":"x","run_id":"1","started_at":"2027-01-01T00:00:00+00:00"})" +
               std::string("\n") + R"({"ask":"end","result":{"record":7}})",
           R"({"ask":"jobs","id":)" + deep + "}", std::string(2 << 20, 'x')}) {
    ASSERT_EQ(seteuid(65534), 0);
    const auto socket = connect_to(scratch.path() / "agent.sock");
    ASSERT_EQ(seteuid(0), 0);
    std::ignore = write_all(socket->get(), line + '\n');
    wait_readable({socket->get()}, now() + Seconds(0.05));
  }
  EXPECT_EQ(job("once")["running"], 0);
  EXPECT_EQ(run_once("once")["outcome"], "success");
}

TEST_F(Users, TheGatewayHasNoPrivilegeAndADaemonWithoutRootSamples) {
  run_daemon("[]");
  http("/healthz");
  EXPECT_THAT(
      shell(
          fmt::format(
              "grep -E '^(Uid|CapPrm)' /proc/$(cat /proc/{0}/task/{0}/children | tr -d ' ')/status",
              daemon_pid()))
          .out,
      testing::MatchesRegex("Uid:(\t[1-9][0-9]*){4}\nCapPrm:\t0+\n"));
  stop_daemon(SIGTERM);

  configure("[{name: own, command: [env, HOLD_MS=300, bin/workload, hold, '30']}]");
  shell("rm -r state; cp $(dirname $(command -v agent))/tidemark-* bin");
  start_daemon(kAsNobody);
  as_nobody("agent start own");
  ASSERT_TRUE(eventually(
      [&] { return as_nobody("agent runs own").out.find("success") != std::string::npos; }));
  const Json used = Json::parse(as_nobody("agent runs own --json").out)["runs"][0]["resources"];
  EXPECT_EQ(used["source"], "proc");
  EXPECT_THAT(mib(used["max_memory_bytes"]), Between(30, 32));
}

}  // namespace
}  // namespace tidemark::test
