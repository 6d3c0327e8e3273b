// The daemon over HTTP, and under a real Prometheus.
#include <cmath>

#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Metrics : public DaemonTest {
 protected:
  void SetUp() override {
    NEEDS(shell("command -v prometheus promtool").status == 0, "Prometheus");
  }
  static constexpr const char* kShare = TIDEMARK_SOURCE "/agent/daemon/share";
};

TEST_F(Metrics, ResourcesAppearWithTheFirstMeasuredRunAndNameNoCommand) {
  run_daemon(
      "[{name: nightly, command: ': a-secret', schedule: '@yearly'}, {name: plain, command: "
      "'true', monitorResources: false}]");
  EXPECT_THAT(http("/metrics"), testing::Not(HasSubstr("cpu_seconds")));
  EXPECT_EQ(metric(R"(job_runs_total{job_name="plain",outcome="timeout"})"), 0);
  const Json used = run_once("nightly")["resources"];
  run_once("plain");
  EXPECT_EQ(metric(R"(job_peak_rss_bytes{job_name="nightly"})"), used["max_rss_bytes"]);
  EXPECT_EQ(metric(R"(job_last_run_max_memory_bytes{job_name="nightly"})"),
            used["max_memory_bytes"]);
  EXPECT_EQ(metric(R"(job_cpu_seconds_total{job_name="nightly",mode="user"})"),
            used["cpu_user_seconds"]);
  EXPECT_EQ(metric(R"(job_duration_seconds_bucket{job_name="plain",le="+Inf"})"), 1);
  EXPECT_TRUE(std::isnan(metric(R"(job_peak_rss_bytes{job_name="plain"})")));
  EXPECT_THAT(http("/metrics"), testing::Not(HasSubstr("a-secret")));
  scratch.write("metrics", http("/metrics"));
  const Finished lint = shell("promtool check metrics <metrics");
  EXPECT_EQ(lint.status, 0) << lint.err;
}

TEST_F(Metrics, PrometheusScrapesAlertsAndAnswersTheDashboard) {
  run_daemon(
      "[{name: broken, command: 'false', schedule: every 1s}, {name: fine, command: sleep 1.5, "
      "schedule: every 1s, monitorResources: {interval: 0.1}}]");
  const int port = free_port();
  scratch.write(
      "prometheus.yaml",
      fmt::format("global: {{scrape_interval: 250ms, evaluation_interval: 250ms}}\nrule_files: "
                  "[{}/alerts.yaml]\n"
                  "scrape_configs: [{{job_name: tidemark, static_configs: [{{targets: ['{}']}}]}}]",
                  kShare, address()));
  const Running prometheus =
      start(fmt::format("exec prometheus --config.file prometheus.yaml --storage.tsdb.path tsdb "
                        "--web.listen-address 127.0.0.1:{}",
                        port));
  const auto answers = [&](const std::string& query) {
    scratch.write("query", query);
    return eventually([&] {
      const Json reply = Json::parse(
          shell(fmt::format(
                    "curl -s --noproxy '*' 127.0.0.1:{}/api/v1/query --data-urlencode query@query",
                    port))
              .out,
          nullptr, false);
      return reply.contains("data") && !reply["data"]["result"].empty();
    });
  };
  EXPECT_TRUE(
      answers(R"(ALERTS{alertname="TidemarkJobFailed", job_name="broken", alertstate="firing"})"));
  const Json dashboard = Json::parse(read_file(kShare + std::string("/dashboard.json")).value());
  for (const Json& panel : dashboard["panels"]) {
    std::string query = panel["targets"][0]["expr"];
    for (auto at = query.find("$job_name"); at != std::string::npos; at = query.find("$job_name"))
      query.replace(at, 9, ".*");
    EXPECT_TRUE(answers(query)) << query;
  }
  agent("pause fine");
  agent("cancel fine");
}

TEST_F(Metrics, TheRulesFireWhenTheyShould) {
  const Finished checked = shell("promtool test rules " TIDEMARK_SOURCE "/tests/daemon/rules.yaml");
  EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
}

using Api = DaemonTest;

TEST_F(Api, ServesWhatTheCommandLineDoes) {
  run_daemon("[{name: once, command: echo hello}]");
  const std::string run_id = Json::parse(http("/jobs/once/start", "-X POST"))["run_id"];
  await_runs("once", 1);
  EXPECT_EQ(Json::parse(http("/jobs")), agent("jobs"));
  EXPECT_EQ(Json::parse(http(fmt::format("/jobs?owner={}", geteuid()))).size(), 1);
  EXPECT_EQ(http("/jobs?owner=4242"), "[]");
  EXPECT_EQ(Json::parse(http("/jobs/once/runs")), agent("runs once"));
  EXPECT_EQ(Json::parse(http("/jobs/once/logs?run=" + run_id))["stdout"], "hello\n");
  EXPECT_EQ(Json::parse(http("/jobs/once/runs/" + run_id))["resources"]["series"].size(), 1);
  EXPECT_EQ(Json::parse(http("/jobs/once/resources"))["runs"][0]["run_id"], run_id);
  EXPECT_EQ(Json::parse(http("/jobs/once/pause", "-X POST"))["paused"], true);
  EXPECT_EQ(http("/jobs/nothing/runs", "-o /dev/null -w '%{http_code}'"), "404");
  EXPECT_THAT(
      http(
          "/mcp",
          R"(-H 'Content-Type: application/json' -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":)"
          R"({"name":"cron_list_jobs","arguments":{}}}')"),
      HasSubstr(run_id));
}

}  // namespace
}  // namespace tidemark::test
