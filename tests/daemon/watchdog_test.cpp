#include <fmt/core.h>

#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Watched : public DaemonTest {
 protected:
  // It adds a line to the file `alerts` for each.
  [[nodiscard]] std::string on_alert(const std::string& first = "") const {
    return fmt::format(
        "onAlert: {{report: {{shell: {{command: 'cd {}; {} echo $TIDEMARK_ALERT >>alerts'}}}}}}",
        scratch.path().string(), first);
  }
  [[nodiscard]] std::string watch(const std::string& keys, const std::string& first = "") const {
    return fmt::format("checkEvery: 1s\nwatch: [{{name: backup, {}, {}}}]", keys, on_alert(first));
  }
  [[nodiscard]] std::string all_alerted() const {
    EXPECT_TRUE(eventually([&] { return metric("reports_waiting") == 0; }));
    return scratch.read("alerts");
  }
  [[nodiscard]] Finished backup(const std::string& script) const {
    return shell("agent run --name backup -o /dev/null -- sh -c '" + script + "'");
  }
};

TEST_F(Watched, AJobThatStopsIsMissedOnceAndRecoveredOnceThoughTheDaemonIsKilled) {
  run_daemon("[]", watch("schedule: every 4s, grace: 0s"));
  ASSERT_TRUE(has_lines("alerts", 1));
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(shell("agent check --strict").status, 2);
  EXPECT_EQ(all_alerted(), "missed\n");
  EXPECT_THAT(shell("agent jobs").out, HasSubstr("missed"));
  EXPECT_EQ(metric(fmt::format(
                R"(job_condition{{job_name="backup",owner="{}",condition="missed"}})", geteuid())),
            1);
  EXPECT_EQ(backup("true").err, "");
  ASSERT_TRUE(has_lines("alerts", 2));
  // On a slow host it may be missed anew, but only after its recovery.
  agent("silence backup --for 1h");
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_THAT(all_alerted(), testing::AnyOf("missed\nrecovered\n", "missed\nrecovered\nmissed\n"));
}

TEST_F(Watched, AReporterThatOutlivesTheDaemonIsNotRunAgain) {
  run_daemon("[]", watch("grace: 1m", std::string(kHeld) + ';'));
  EXPECT_EQ(backup("exit 3").status, 3);
  ASSERT_TRUE(has_lines("held", 1));
  stop_daemon(SIGKILL);
  start_daemon();
  scratch.write("go", "");
  EXPECT_EQ(all_alerted(), "failed\n");
}

TEST_F(Watched, AWebhookThatIsDownGetsItsReportsAfterARestart) {
  const int port = free_port();
  const std::string report =
      fmt::format("{{report: {{webhook: {{url: 'http://127.0.0.1:{}/'}}}}}}", port);
  configure(fmt::format("[{{name: a, command: exit 1, onAlert: {0}, onFailure: {0}}}]", report));
  start_daemon("env no_proxy=127.0.0.1");
  run_once("a");
  EXPECT_EQ(Json::parse(http("/alerts"))["alerts"][0]["undelivered"], Json{"webhook"});
  stop_daemon(SIGKILL);
  scratch.write("receiver.py", R"(
import http.server, json, sys
class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        print(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"], flush=True)
        self.send_response(204)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Hook).serve_forever()
)");
  const Running receiver = start(fmt::format("exec python3 receiver.py {} >alerts", port));
  start_daemon("env no_proxy=127.0.0.1");
  EXPECT_THAT(all_alerted(),
              AllOf(HasSubstr("Job a failed on "),
                    HasSubstr("an attempt failed (exited with status 1). The run took")));
}

TEST_F(Watched, AStuckRunIsAlertedAndLeftToFinish) {
  run_daemon(fmt::format("[{{name: a, command: '{}', stuckAfter: 0.1s, {}}}]", kHeld, on_alert()),
             "checkEvery: 1s");
  agent("start a");
  ASSERT_TRUE(has_lines("alerts", 1));
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(job("a")["conditions"][0]["condition"], "stuck");
  scratch.write("go", "");
  EXPECT_EQ(await_runs("a", 1)[0]["outcome"], "success");
  EXPECT_EQ(all_alerted(), "stuck\nrecovered\n");
}

TEST_F(Watched, ExpectIsJudgedOnAllOfTheOutput) {
  run_daemon(
      fmt::format("[{{name: a, command: 'seq 50000; cat word; seq 50000', maxOutput: 1K, "
                  "expect: written, {}}}]",
                  on_alert()));
  scratch.write("word", "wrong");
  EXPECT_EQ(run_once("a")["expect_met"], false);
  scratch.write("word", "written");
  EXPECT_EQ(run_once("a")["expect_met"], true);
  EXPECT_EQ(all_alerted(), "failed\nrecovered\n");
}

TEST_F(Watched, ANamedRunsOutputIsSearchedAndStillReachesItsCaller) {
  run_daemon("[]", watch("expect: '70000'"));
  const Finished lacking = backup("echo out; echo err >&2");
  EXPECT_EQ(lacking.out + lacking.err, "out\nerr\n");
  EXPECT_EQ(backup("seq 100000").out, shell("seq 100000").out);
  EXPECT_EQ(all_alerted(), "failed\nrecovered\n");
  EXPECT_EQ(backup("(until [ -e go ]; do sleep 0.02; done; echo late) & echo early; touch go").out,
            "early\nlate\n");
  EXPECT_EQ(shell("agent run --name backup -o /dev/null -- yes | head -1").out, "y\n");
}

TEST_F(Watched, ASecretReachesNeitherTheSpoolNorTheLedgerNorAReporter) {
  scratch.write("env", "API_TOKEN=opaque-value\n");
  scratch.write("script",
                fmt::format("echo $API_TOKEN; echo password=hunter2 >&2; {}; exit 1", kHeld));
  run_daemon(fmt::format("[{{name: a, command: sh script, env_file: env, {}}}]",
                         on_alert("echo $TIDEMARK_STDOUT $TIDEMARK_STDERR >>alerts;")));
  agent("start a");
  ASSERT_TRUE(has_lines("held", 1));
  stop_daemon(SIGKILL);
  scratch.write("go", "");
  const auto stored = [&](const std::string& pattern) {
    return shell("grep -rlE '" + pattern + "' state").status == 0;
  };
  ASSERT_TRUE(eventually([&] { return stored("redacted"); }));
  EXPECT_FALSE(stored("opaque-value|hunter2"));
  start_daemon();
  await_runs("a", 1);
  EXPECT_EQ(all_alerted(), "[redacted] password=[redacted]\nfailed\n");
  EXPECT_FALSE(stored("opaque-value|hunter2"));
}

TEST_F(Watched, SecretsInCommandLinesAreNotStored) {
  run_daemon(
      "[{name: job, secrets: [listed-value], command: [sh, -c, 'sleep 0.3; :', listed-value, "
      "--token, token-value]}]");
  run_once("job");
  shell(
      "MY_SECRET=own-value agent run --name named -- sh -c 'sleep 0.3; :' own-value --password "
      "word-value");
  for (const char* name : {"job", "named"}) {
    const Json run = runs(name).at(0);
    EXPECT_EQ(run["command"].back(), "[redacted]");
    EXPECT_THAT(http(fmt::format("/jobs/{}/runs/{}", name, run["run_id"].get<std::string>())),
                testing::AllOf(HasSubstr("top_processes"), testing::Not(HasSubstr("-value"))));
  }
}

TEST_F(Watched, ADagAlertsAndItsTasksSecretsAreRedacted) {
  scratch.write("env", "A_TOKEN=opaque-one\n");
  run_daemon("[]",
             fmt::format("dags: [{{name: d, {}, tasks: [{{id: a, env_file: env, environment: "
                         "{{B_TOKEN: opaque-two}}, command: 'echo $A_TOKEN $B_TOKEN; false'}}]}}]",
                         on_alert("echo $TIDEMARK_STDOUT >>alerts;")));
  agent("start d");
  ASSERT_TRUE(has_lines("alerts", 2));
  EXPECT_EQ(all_alerted(), "[redacted] [redacted]\nfailed\n");
}

TEST_F(Watched, ASilenceHoldsBackAnAlertUntilItEnds) {
  run_daemon("[]", watch("grace: 1m"));
  EXPECT_THAT(http("/jobs/backup/silence?for=soon", "-XPOST"), HasSubstr("error"));
  EXPECT_THAT(http("/jobs/other/silence?for=1h", "-XPOST"), HasSubstr("there is no job"));
  EXPECT_THAT(shell("agent silence backup --until 2001-01-01").err, HasSubstr("has passed"));
  EXPECT_TRUE(
      Json::parse(http("/jobs/backup/silence?for=1h", "-XPOST"))["silenced_until"].is_string());
  EXPECT_EQ(backup("false").status, 1);
  EXPECT_THAT(shell("agent jobs").out, HasSubstr("failed (silenced until"));
  EXPECT_EQ(all_alerted(), "");
  EXPECT_THAT(http("/mcp", R"(-H 'Content-Type: application/json' -d '{"jsonrpc": "2.0", "id": 1,
    "method": "tools/call", "params": {"name": "cron_unsilence_job", "arguments": {"name": "backup"}}}')"),
              HasSubstr(R"("isError":false)"));
  EXPECT_EQ(all_alerted(), "failed\n");
}

TEST_F(Watched, AUserNeitherSeesNorSilencesAnothersJob) {
  NEEDS_ROOT();
  share_programs();
  ASSERT_EQ(shell("cp \"$(command -v tidemark-service)\" bin").status, 0);
  run_daemon("[]", watch("grace: 1m"));
  EXPECT_EQ(backup("false").status, 1);
  const std::string as_nobody = std::string(kAsNobody) + "agent ";
  EXPECT_EQ(shell(as_nobody + "alerts").out, "No condition is open.\n");
  EXPECT_THAT(shell(as_nobody + "silence backup --for 1h").err, HasSubstr("there is no job"));
  EXPECT_THAT(shell(as_nobody + "silence backup --for 1h --owner 0").err,
              HasSubstr("there is no job 'backup'"));
}

TEST_F(Watched, RunsThatTheDaemonWasDownForReachItWithTheNext) {
  EXPECT_EQ(backup("true").err, "");
  run_daemon("[]");
  EXPECT_EQ(backup("true").err, "");
  EXPECT_EQ(runs("backup").size(), 2);
}

TEST_F(Watched, WithNoDaemonCheckJudgesAndDelivers) {
  configure("[]", watch("expect: written", "[ -e go ] &&"));
  const auto check = [&] { return shell("agent check -c config.yaml"); };
  EXPECT_EQ(check().out, "Checked 1 job, with 0 new runs.\nNo condition is open.\n");
  EXPECT_EQ(backup("echo wrong").out, "wrong\n");
  const Finished undelivered = check();
  EXPECT_EQ(undelivered.status, 1);
  EXPECT_THAT(undelivered.out, HasSubstr("its output lacks 'written'"));
  scratch.write("go", "");
  EXPECT_EQ(shell("agent silence backup --for 1h").status, 0);
  EXPECT_EQ(backup("echo written").err, "");
  EXPECT_EQ(check().status, 0);
  EXPECT_EQ(scratch.read("alerts"), "failed\n");
  EXPECT_EQ(shell("agent unsilence backup").status, 0);
  EXPECT_THAT(check().out, Not(HasSubstr("failed")));
  EXPECT_EQ(scratch.read("alerts"), "failed\nrecovered\n");
  EXPECT_EQ(shell("agent check -c missing.yaml").status, 125);
}

TEST_F(Watched, WithNoDaemonCheckFindsWhatIsMissedStuckOrCutOff) {
  const auto becomes = [&](const std::string& condition) {
    return eventually([&] {
      return agent("check -c config.yaml")["open"].dump().find(condition) != std::string::npos;
    });
  };
  configure("[]", watch("schedule: every 1s, grace: 0s"));
  EXPECT_TRUE(becomes("missed"));
  configure("[]", watch("stuckAfter: 0.1s"));
  const Running held = start(fmt::format("exec agent run --name backup -- sh -c '{}'", kHeld));
  EXPECT_TRUE(becomes("stuck"));
  kill(-held.pid(), SIGKILL);
  EXPECT_TRUE(becomes("failed"));
  EXPECT_EQ(scratch.read("alerts"), "missed\nrecovered\nstuck\nfailed\n");
}

TEST_F(Watched, ARegressionFailsEachStrictCheckUntilItIsAccepted) {
  const auto check_after = [&](int mib) {
    return shell(
        fmt::format("HOME=$PWD; agent run --name bench -- env HOLD_MS=100 workload hold {}; agent "
                    "check --strict",
                    mib));
  };
  NEEDS(access("/etc/tidemark/config.yaml", F_OK) != 0, "a host with no configuration");
  for (const bool has_daemon : {false, true}) {
    if (has_daemon) run_daemon("[]");
    for (int usual = 0; usual < 5; ++usual) EXPECT_EQ(check_after(1).status, 0);
    EXPECT_THAT(check_after(150).out, HasSubstr("agent accept bench"));
    EXPECT_EQ(check_after(150).status, 2);
    EXPECT_EQ(agent("accept bench")["accepted"], Json{"over_budget"});
    EXPECT_EQ(check_after(150).status, 0);
    EXPECT_THAT(agent("alerts")["alerts"][0]["detail"], HasSubstr("new level was accepted"));
  }
}

TEST_F(Watched, ACheckDoesNotDropTheSchedulesOfAConfigurationThatHasGone) {
  NEEDS(access("/etc/tidemark/config.yaml", F_OK) != 0, "a host with no configuration");
  scratch.write("watch.yaml", "watch: [{name: backup, schedule: '@daily'}]");
  EXPECT_EQ(shell("agent check -c watch.yaml").status, 0);
  EXPECT_THAT(shell("HOME=$PWD agent check").err, HasSubstr("name it with -c"));
}

TEST_F(Watched, AStrictCheckFailsUntilLostHistoryHasBeenSeenTo) {
  scratch.write("none.yaml", "jobs: []");
  const std::string check = "agent check -c none.yaml --strict";
  EXPECT_EQ(shell("agent run --name a -- true; " + check).status, 0);
  shell(": >state-home/tidemark/jobs/ledger.db; " + check);
  EXPECT_EQ(shell(check).status, 2);
  EXPECT_EQ(shell("rm -r state-home/tidemark/jobs/damaged; " + check).status, 0);
}

}  // namespace
}  // namespace tidemark::test
