#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class DaemonDags : public DaemonTest {
 protected:
  // `keys` are the DAG's own. Its task `bert` is held.
  static std::string train(const std::string& keys = "") {
    return fmt::format(R"(
pool: {{gpu: 2, cpu_slots: 4}}
dags:
  - name: train
    {}
    tasks:
      - {{id: fetch, command: echo fetched}}
      - id: bert
        command: 'echo $CUDA_VISIBLE_DEVICES >gpus; {}'
        dependsOn: [fetch]
        resources: {{gpu: 2}}
      - {{id: deploy, command: touch deployed, dependsOn: [bert]}}
)",
                       keys, kHeld);
  }

  [[nodiscard]] Json post(const std::string& verb) const {
    return Json::parse(http("/dags/train/" + verb, "-X POST"));
  }
  [[nodiscard]] Json document(const std::string& key) const {
    return Json::parse(http("/dags/train/runs/" + key));
  }
  [[nodiscard]] bool comes_to(const std::string& key, const std::string& pointer,
                              const std::string& part) const {
    return eventually([&] {
      return document(key).value(Json::json_pointer(pointer), Json()).dump().find(part) !=
             std::string::npos;
    });
  }
};

TEST_F(DaemonDags, ARunSharesThePoolOutlivesTheDaemonAndLeavesItsDocument) {
  run_daemon("[]", train());
  Running rival = start("exec agent run -o /dev/null --needs gpu=1 -- sh -c 'echo; exec cat'");
  rival.read_line();
  const std::string key = post("start")["run_id"];
  ASSERT_TRUE(comes_to(key, "/tasks/bert/why", "needs gpu=2, and 1 of 2 are free"));
  EXPECT_EQ(agent("grants")["waiters"][0]["label"], "train/bert");
  EXPECT_EQ(Json::parse(http("/dags/train/runs"))["live"][0]["run_id"], key);
  rival.finish();
  ASSERT_TRUE(has_lines("held", 1));
  EXPECT_EQ(scratch.read("gpus"), "0,1\n");

  stop_daemon(SIGKILL);
  start_daemon();
  ASSERT_TRUE(comes_to(key, "/tasks/bert/state", "running"));
  EXPECT_EQ(document(key)["live"], true);
  EXPECT_EQ(metric(R"(pool_allocated{resource="gpu"})"), 2);
  EXPECT_EQ(metric(R"(dag_running{dag_name="train"})"), 1);
  scratch.write("go", "");
  await_runs("train", 1);

  stop_daemon(SIGTERM);
  start_daemon();
  const Json done = document(key);
  EXPECT_EQ(done["state"], "success");
  EXPECT_EQ(done["live"], false);
  EXPECT_EQ(done["trigger"], "manual");
  EXPECT_EQ(done["run"]["outcome"], "success");
  EXPECT_EQ(done["peak_utilization"]["gpu"], 2);
  EXPECT_GT(done["tasks"]["bert"]["resources"]["max_memory_bytes"], 0);
  EXPECT_GT(done["tasks"]["bert"]["grant"]["wait_seconds"], 0);
  EXPECT_EQ(agent("dags train"), done);
  EXPECT_THAT(shell("agent dags train").out, testing::ContainsRegex("deploy +success"));
  EXPECT_THAT(http("/dags/train/logs"), HasSubstr("fetched"));
  EXPECT_EQ(metric(R"(dag_runs_total{dag_name="train",outcome="success"})"), 1);
  EXPECT_THAT(http("/metrics"), Not(HasSubstr("tidemark_job_")));
  EXPECT_EQ(http("/jobs"), "[]");
}

TEST_F(DaemonDags, CancellingEndsTheTasksAndForbidHolds) {
  run_daemon("[]", train("concurrencyPolicy: Forbid"));
  const std::string key = agent("start train")["run_id"];
  ASSERT_TRUE(has_lines("held", 1));
  EXPECT_THAT(post("start").dump(), HasSubstr("Forbid"));
  EXPECT_EQ(post("cancel")["cancelled"], 1);
  EXPECT_EQ(await_runs("train", 1)[0]["outcome"], "cancelled");
  const Json done = document(key);
  EXPECT_EQ(done["state"], "cancelled");
  EXPECT_EQ(done["tasks"]["bert"]["state"], "cancelled");
  EXPECT_FALSE(is_running(std::stoi(scratch.read("held"))));
  EXPECT_NE(shell("test -e deployed").status, 0);
  EXPECT_TRUE(eventually([&] { return metric("pool_holders") == 0; }));
}

TEST_F(DaemonDags, ARunThatTakesTooLongSaysSoInItsDocument) {
  run_daemon("[]", train("executionTimeout: 1s"));
  EXPECT_THAT(shell("agent config check config.yaml").out,
              testing::ContainsRegex("0 jobs and 1 DAG\nDAG .*\ntrain .*when started"));
  EXPECT_EQ(run_once("train")["outcome"], "timeout");
  EXPECT_EQ(document("latest")["state"], "timeout");
}

TEST_F(DaemonDags, RunsOnItsScheduleUntilPausedAndKeepsOnlySoManyDocuments) {
  scratch.write("go", "");
  configure("[]", train("schedule: every 1s"));
  shell("sed -i 's|^state: {|&maxRunsPerJob: 1, |' config.yaml");
  start_daemon();
  ASSERT_TRUE(eventually(
      [&] { return metric(R"(dag_runs_total{dag_name="train",outcome="success"})") >= 2; }));
  EXPECT_EQ(post("pause")["paused"], true);
  EXPECT_EQ(document("latest")["trigger"], "schedule");
  EXPECT_TRUE(eventually([&] {
    return agent("dags")[0]["running"] == 0 &&
           shell("ls state/own/dags/train | wc -l").out == "1\n";
  }));
  stop_daemon(SIGTERM);
  start_daemon();
  const Json dag = Json::parse(http("/dags/train"));
  EXPECT_EQ(dag["paused"], true);
  EXPECT_EQ(dag["next_run"], nullptr);
  EXPECT_EQ(dag["tasks"][1]["depends_on"], Json{"fetch"});
}

TEST_F(DaemonDags, ARunnerThatIsKilledLeavesWhatWasLastSeen) {
  run_daemon("[]", train());
  const std::string key = post("start")["run_id"];
  ASSERT_TRUE(comes_to(key, "/tasks/bert/state", "running"));
  kill(agent("grants")["holders"][0]["pid"], SIGKILL);
  await_runs("train", 1);
  EXPECT_EQ(document(key)["state"], "failure");
  EXPECT_EQ(document(key)["tasks"]["fetch"]["state"], "success");
  scratch.write("go", "");
  EXPECT_TRUE(eventually([&] { return metric("pool_holders") == 0; }));
}

TEST_F(DaemonDags, OverMcpOnlyATokenThatMayWriteStartsOne) {
  scratch.write("go", "");
  configure("[]", train());
  shell(
      "sed -i 's|^web: {|&readOnlyTokens: [{value: only-for-reading-0123456789}], |' config.yaml");
  start_daemon();
  const auto call = [&](const std::string& token, const std::string& tool) {
    scratch.write("call", Json{{"jsonrpc", "2.0"},
                               {"id", 1},
                               {"method", "tools/call"},
                               {"params", {{"name", tool}, {"arguments", {{"name", "train"}}}}}}
                              .dump());
    return Json::parse(shell(fmt::format("curl -s --noproxy '*' -H 'Authorization: Bearer {}' "
                                         "--json @call http://{}/mcp",
                                         token, address()))
                           .out)["result"];
  };
  EXPECT_EQ(call("only-for-reading-0123456789", "dag_start")["isError"], true);
  EXPECT_EQ(call(kToken, "dag_start")["isError"], false);
  EXPECT_EQ(await_runs("train", 1).size(), 1);
  EXPECT_THAT(call("only-for-reading-0123456789", "dag_get_run").dump(), HasSubstr("deploy"));
}

TEST_F(DaemonDags, RunsAsItsUserAndIsHiddenFromOthers) {
  NEEDS_ROOT();
  share_programs();
  shell("for name in service gateway; do cp $(command -v tidemark-$name) bin; done");
  configure("[{name: plain, command: 'true'}]", R"(
dags: [{name: train, user: nobody, environment: {XDG_STATE_HOME: /proc/none}, tasks: [{id: who, command: id -un}]}])");
  start_daemon("env PATH=\"$PWD/bin:$PATH\"");
  EXPECT_EQ(run_once("train")["outcome"], "success") << agent("logs train");
  EXPECT_THAT(agent("logs train")["stdout"].dump(), HasSubstr("nobody"));
  EXPECT_EQ(document("latest")["tasks"]["who"]["state"], "success");

  EXPECT_EQ(shell(kAsNobody + std::string("agent dags --json")).out, "[]\n");
  for (const char* arguments : {"dags train", "start train", "runs train"})
    EXPECT_EQ(shell(fmt::format("{}agent {}", kAsNobody, arguments)).status, 125) << arguments;
  EXPECT_THAT(http("/dags/plain/start", "-X POST"), HasSubstr("no DAG"));
  EXPECT_THAT(http("/dags/train/runs/absent"), HasSubstr("no run"));
}

TEST_F(DaemonDags, HidesASecretThatItsUsersRunnerWasNotTold) {
  NEEDS_ROOT();
  share_programs();
  shell("for name in service gateway; do cp $(command -v tidemark-$name) bin; done");
  scratch.write("key", "Z_Z_-0123");
  configure("[]", R"(
dags: [{name: train, user: nobody, secrets: [Z_Z_-0123], environment: {XDG_STATE_HOME: /proc/none},
        tasks: [{id: a, command: 'sh -c "sleep .1; :" $(cat key); :'}]}])");
  start_daemon("env PATH=\"$PWD/bin:$PATH\"");
  EXPECT_EQ(run_once("train")["outcome"], "success") << agent("logs train");
  EXPECT_THAT(document("latest").dump(),
              testing::AllOf(HasSubstr("[redacted]"), testing::Not(HasSubstr("Z_"))));
}

}  // namespace
}  // namespace tidemark::test
