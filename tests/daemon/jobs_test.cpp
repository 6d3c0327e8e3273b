// How jobs are started, limited and recorded.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Jobs = DaemonTest;

std::vector<std::string> column(const Json& runs, const char* key) {
  std::vector<std::string> values;
  for (const Json& run : runs)
    values.push_back(run[key].is_string() ? run[key].get<std::string>() : run[key].dump());
  return values;
}

TEST_F(Jobs, ARunIsMeasuredExactly) {
  NEEDS_ROOT();
  share_programs();
  run_daemon("[{name: forks, command: [bin/workload, forked-workers]}]");
  const Json run = run_once("forks");
  EXPECT_EQ(run["outcome"], "success");
  EXPECT_EQ(run["trigger"], "manual");
  EXPECT_EQ(run["resources"]["exact"], true);
  EXPECT_EQ(run["resources"]["processes"], 6);
  EXPECT_THAT(mib(run["resources"]["max_memory_bytes"]), Between(120, 122));
  EXPECT_FALSE(run["resources"].contains("series"));
  EXPECT_EQ(agent("runs forks")["stats"]["max_memory_bytes"]["max"],
            run["resources"]["max_memory_bytes"]);
}

TEST_F(Jobs, AScheduleRunsEachSlotOnce) {
  run_daemon(
      "[{name: tick, command: 'true', schedule: '* * * * * *'}, {name: off, command: 'true', "
      "schedule: 'every 1s', enabled: false}]");
  const auto slots = column(await_runs("tick", 3), "scheduled_at");
  EXPECT_EQ(std::set(slots.begin(), slots.end()).size(), slots.size());
  EXPECT_EQ(runs("off").size(), 0);
}

TEST_F(Jobs, StartsFromACleanEnvironment) {
  scratch.write("job.env", "FROM_FILE='a b'\r\nBOTH=file\r\n");
  configure(
      "[{name: env, command: 'env; ls /proc/$$/fd; grep -E ^Sig[BI] /proc/self/status', env_file: "
      "job.env, environment: {BOTH: config}}]");
  start_daemon("env SECRET=hunter2");
  run_once("env");
  const std::string seen = shell("agent logs env").out;
  EXPECT_THAT(
      seen,
      testing::AllOf(HasSubstr("FROM_FILE=a b\n"), HasSubstr("BOTH=config\n"),
                     HasSubstr("TIDEMARK_JOB_NAME=env\n"),
                     HasSubstr("\n0\n1\n2\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"),
                     Not(HasSubstr("hunter2"))));
}

TEST_F(Jobs, RunsAsItsUserAndOpensItsFilesAsThatUser) {
  NEEDS_ROOT();
  shell("echo SECRET=1 >roots.env; chmod 600 roots.env");
  run_daemon(
      "[{name: id, command: 'id; echo $USER >/dev/stdout', user: nobody, group: daemon}, {name: "
      "thief, command: env, user: nobody, env_file: roots.env},"
      " {name: ghost, command: 'true', user: no-such-user}]");
  run_once("id");
  EXPECT_THAT(shell("agent logs id").out,
              testing::MatchesRegex("uid=65534.* gid=1\\(daemon\\) .*\nnobody\n"));
  EXPECT_THAT(run_once("thief")["error"].dump(), HasSubstr("Permission denied"));
  EXPECT_EQ(run_once("ghost")["error"], "there is no user 'no-such-user'");
}

TEST_F(Jobs, OnlyAStatusOrALimitFailsARun) {
  run_daemon(
      "[{name: noisy, command: 'echo oops >&2', monitorResources: false}, {name: bad, command: "
      "kill 0}, {name: missing, command: [no-such-program]}]");
  EXPECT_EQ(run_once("noisy")["outcome"], "success");
  EXPECT_EQ(runs("noisy")[0]["resources"], nullptr);
  EXPECT_EQ(shell("agent logs noisy").err, "oops\n");
  EXPECT_EQ(run_once("bad")["outcome"], "failure");
  EXPECT_EQ(run_once("missing")["exit_code"], 127);
}

TEST_F(Jobs, LimitsEndTheWholeTree) {
  share_programs();
  run_daemon(
      "[{name: slow, command: 'setsid sleep 600 & echo $! >pid; trap \"\" TERM; sleep 600', "
      "executionTimeout: 0.5, killTimeout: 0.1, monitorResources: false},"
      " {name: hog, command: [bin/workload, grow-forever, '2'], maxMemory: 64M}]");
  EXPECT_EQ(run_once("slow")["outcome"], "timeout");
  EXPECT_FALSE(is_running(std::stoi(scratch.read("pid"))));
  EXPECT_EQ(run_once("hog")["limit"], "max_memory");
}

TEST_F(Jobs, OutputIsBoundedAndKeepsBothEnds) {
  run_daemon("[{name: chatty, command: 'seq 1000000', maxOutput: 1K}]");
  run_once("chatty");
  const Json logs = agent("logs chatty");
  EXPECT_THAT(logs["stdout"].get<std::string>(),
              testing::AllOf(testing::StartsWith("1\n2\n"), testing::EndsWith("\n1000000\n")));
  EXPECT_EQ(logs["dropped_bytes"], 6888896 - 1024);
}

TEST_F(Jobs, ADescendantThatHoldsTheOutputStallsNothingAndIsNotHarmed) {
  run_daemon(
      fmt::format("[{{name: starter, command: '({}; echo late && echo alive >after) &', "
                  "concurrencyPolicy: Forbid}}]",
                  kHeld));
  EXPECT_EQ(run_once("starter")["resources"]["survivors"].get<int>() > 0, true);
  EXPECT_EQ(job("starter")["running"], 0);
  scratch.write("go", "");
  EXPECT_TRUE(has_lines("after", 1));
}

TEST_F(Jobs, ARunningJobShowsItsUseAndOutputAndCanBeCancelled) {
  share_programs();
  run_daemon(
      "[{name: live, command: 'echo started; HOLD_MS=600000 bin/workload hold 40', "
      "monitorResources: {interval: 0.1}}]");
  agent("start live");
  ASSERT_TRUE(
      eventually([&] { return job("live")["running_resources"]["memory_bytes"] > 40 << 20; }));
  EXPECT_TRUE(eventually([&] { return agent("logs live")["stdout"] == "started\n"; }));
  EXPECT_THAT(mib(Json::parse(http("/jobs/live/resources"))["live"][0]["series"].back()[3]),
              Between(40, 42));
  EXPECT_THAT(shell("agent jobs").out, testing::ContainsRegex("live .* running, [0-9]+% CPU, 40"));
  EXPECT_EQ(agent("cancel live")["cancelled"], 1);
  EXPECT_EQ(await_runs("live", 1)[0]["outcome"], "cancelled");
}

TEST_F(Jobs, AllowOverlapsForbidSkipsAndReplaceCancels) {
  run_daemon(fmt::format(
      "[{{name: allow, command: '{0}'}}, {{name: replace, command: '{0}', concurrencyPolicy: "
      "Replace}},"
      " {{name: forbid, command: '{0}', concurrencyPolicy: Forbid, schedule: every 1s}}]",
      kHeld));
  EXPECT_EQ(await_runs("forbid", 1)[0]["outcome"], "skipped");
  EXPECT_THAT(agent("start forbid")["error"].dump(), HasSubstr("Forbid"));
  for (const char* name : {"allow", "allow", "replace", "replace"})
    agent(fmt::format("start {}", name));
  EXPECT_EQ(job("allow")["running"], 2);
  await_runs("replace", 1);
  scratch.write("go", "");
  EXPECT_THAT(column(await_runs("replace", 2), "outcome"), ElementsAre("cancelled", "success"));
}

TEST_F(Jobs, AFailureIsRetriedAndReported) {
  run_daemon(R"yaml(
  - name: flaky
    command: 'echo "\$(touch pwned)"; exit 4'
    onFailure:
      retry: {maximumRetries: 2, initialDelay: 50ms}
      report: {shell: {command: 'echo "$TIDEMARK_JOB_NAME $TIDEMARK_EXIT_CODE" >>failures'}}
    onPermanentFailure: {report: {shell: {command: 'echo "$TIDEMARK_MAX_MEMORY_BYTES $TIDEMARK_STDOUT" >>final'}}})yaml");
  agent("start flaky");
  ASSERT_TRUE(has_lines("final", 1) && has_lines("failures", 3));
  EXPECT_THAT(column(runs("flaky"), "attempt"), ElementsAre("1", "2", "3"));
  EXPECT_EQ(scratch.read("failures"), "flaky 4\nflaky 4\nflaky 4\n");
  EXPECT_THAT(scratch.read("final"), testing::MatchesRegex("[0-9]+ \\$\\(touch pwned\\)\n\n"));
}

TEST_F(Jobs, RetriesRunOutThoughTheScheduleOvertakesThem) {
  run_daemon(
      "[{name: broken, command: 'false', schedule: every 1s, onFailure: {retry: {maximumRetries: "
      "1, initialDelay: 1m}},"
      " onPermanentFailure: {report: {shell: {command: echo x >>final}}}}]");
  EXPECT_TRUE(has_lines("final", 1));
}

TEST_F(Jobs, ARemovedJobsRunCanStillBeCancelled) {
  run_daemon(fmt::format("[{{name: gone, command: '{}'}}]", kHeld));
  agent("start gone");
  configure("[]");
  signal_daemon(SIGHUP);
  ASSERT_TRUE(eventually([&] { return job("gone")["command"].is_null(); }));
  EXPECT_EQ(agent("cancel gone")["cancelled"], 1);
  EXPECT_EQ(await_runs("gone", 1)[0]["outcome"], "cancelled");
}

TEST_F(Jobs, ASlowReporterDelaysNoJobAndAFailedOneIsCounted) {
  run_daemon(
      fmt::format("[{{name: quick, command: 'true', concurrencyPolicy: Forbid, onSuccess: "
                  "{{report: {{shell: {{command: '{}; false'}}}}}}}}]",
                  kHeld));
  run_once("quick");
  run_once("quick");
  ASSERT_TRUE(has_lines("held", 2));
  scratch.write("go", "");
  EXPECT_TRUE(eventually([&] { return metric("report_failures_total{reporter=\"shell\"}") == 2; }));
}

TEST_F(Jobs, AWebhookGetsTheRun) {
  // The daemon's own API receives it, and so starts the second job.
  run_daemon(fmt::format(
      "[{{name: first, command: 'true', onSuccess: {{report: {{webhook: {{url: "
      "'http://{}/jobs/second/start',"
      " headers: {{Authorization: Bearer {}}}}}}}}}}}, {{name: second, command: 'true'}}]",
      address(), kToken));
  agent("start first");
  EXPECT_EQ(await_runs("second", 1).size(), 1);
}

TEST_F(Jobs, ACrontabRunsAsCronWouldAndMailsItsOutput) {
  NEEDS_ROOT();
  scratch.write("sbin/sendmail",
                fmt::format("#!/bin/sh\n(echo \"$@\"; cat) >{0}/part; mv {0}/part {0}/mail\n",
                            scratch.path().string()));
  scratch.write("tab", "MAILTO=ops@example.org\r\n@reboot echo $PATH; cat%first%second");
  configure("[]", "crontabs: [{path: tab, user: root}]");
  start_daemon(
      "unshare -m sh -c 'chmod +x sbin/sendmail; mount --bind sbin /usr/sbin; exec \"$@\"' -");
  ASSERT_TRUE(has_lines("mail", 1));
  EXPECT_THAT(scratch.read("mail"), testing::AllOf(testing::StartsWith("-i -- ops@example.org\n"),
                                                   HasSubstr("\n\n/usr/bin:/bin\nfirst\nsecond")));
}

TEST_F(Jobs, AReloadDisturbsNoRunAndABadOneChangesNothing) {
  const std::string kept = fmt::format(
      "{{name: held, command: '{}'}}, {{name: tick, command: 'true', schedule: every 1s}}", kHeld);
  run_daemon("[" + kept + "]");
  agent("start held");
  configure("[" + kept + ", {name: added, command: 'true'}]");
  ASSERT_TRUE(eventually([&] {
    signal_daemon(SIGHUP);
    return runs("tick").size() >= 3;
  }));
  EXPECT_EQ(job("added")["name"], "added");
  const auto slots = column(runs("tick"), "scheduled_at");
  for (std::size_t i = 1; i < slots.size(); ++i)
    EXPECT_EQ(std::stoi(slots[i].substr(17, 2)), (std::stoi(slots[i - 1].substr(17, 2)) + 1) % 60);

  configure("[{name: held, comand: 'true'}]");
  signal_daemon(SIGHUP);
  EXPECT_TRUE(eventually([&] { return metric("config_last_reload_successful") == 0; }));
  EXPECT_THAT(scratch.read("daemon.log"), HasSubstr("config.yaml:6"));
  EXPECT_EQ(job("added")["name"], "added");
  scratch.write("go", "");
  EXPECT_EQ(await_runs("held", 1)[0]["outcome"], "success");
}

}  // namespace
}  // namespace tidemark::test
