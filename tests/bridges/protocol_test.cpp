#include "bridges/fixture.h"

namespace tidemark::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Protocol : public AppsTest {
 protected:
  // The answer, with its status added.
  Json post(const std::string& path, const std::string& body,
            const std::string& token = kBillingToken) {
    scratch.write("body", body);
    const Finished sent = shell(fmt::format(
        "curl -s --noproxy '*' -H 'Authorization: Bearer {}' --data-binary @body -o answer "
        "-w '%{{http_code}}' 'http://{}{}'",
        token, address(), path));
    Json answer = Json::parse(scratch.read("answer"));
    answer["status"] = std::stoi(sent.out);
    return answer;
  }
  Json sync(const std::string& jobs, const std::string& more = R"("integration": "any")") {
    return post("/apps/billing/sync", fmt::format(R"({{{}, "jobs": [{}]}})", more, jobs));
  }
  Json report(const std::string& run_and_verb, const std::string& body = "{}") {
    return post("/apps/billing/jobs/invoice/runs/" + run_and_verb, body);
  }
  [[nodiscard]] std::string time(const std::string& when) const {
    return std::string(trim(shell("date -u -Iseconds -d '" + when + "'").out));
  }

  static constexpr const char* kInvoice = "billing:invoice";
  static constexpr const char* kOverdue =
      R"({"name": "invoice", "schedules": [{"expression": "every 1s"}], "options": {"grace": 0}})";
  static constexpr const char* kSuccess = R"({"outcome": "success"})";
};

TEST_F(Protocol, AnAppsTokenReportsForItAndDoesNothingElse) {
  const std::string empty = R"({"integration": "any", "jobs": []})";
  EXPECT_EQ(post("/apps/billing/sync", empty)["status"], 200);
  EXPECT_EQ(post("/apps/shop/sync", empty)["status"], 403);
  EXPECT_EQ(post("/apps/billing/sync", empty, "not-a-token")["status"], 401);
  EXPECT_EQ(post("/jobs/billing:invoice/silence?for=1h", "")["status"], 403);
  EXPECT_EQ(post("/api/host-reports/billing", "{}")["status"], 403);
  EXPECT_EQ(post("/mcp", "{}")["status"], 403);
}

TEST_F(Protocol, AFailureWithNoReasonIsGivenNone) {
  report("a/close", R"({"outcome": "failure"})");
  EXPECT_EQ(agent("alerts")["alerts"][0]["detail"], "an attempt failed");
}

TEST_F(Protocol, TotalsThatOutgrowAnyOneFigureAreReadAfterARestart) {
  for (const char* close : {"a/close", "b/close"})
    EXPECT_EQ(report(close, R"({"outcome": "success", "cpu_seconds": 9e17})")["status"], 200);
  stop_daemon(SIGTERM);
  start_daemon();
  EXPECT_EQ(agent(std::string("runs ") + kInvoice)["runs"].size(), 2U);
}

TEST_F(Protocol, ABodyWithinTheLimitIsTakenInAnyAlphabet) {
  std::string output;
  while (output.size() < 500'000) output += "é";
  EXPECT_EQ(report("a/close", R"({"outcome": "success", "output": ")" + output + "\"}")["status"],
            200);
}

TEST_F(Protocol, AMisspeltJobIsNotSaidToBeWell) {
  sync(R"({"name": "invoice"})");
  EXPECT_THAT(alerts_of(kInvoice), IsEmpty());
  EXPECT_THAT(shell("agent alerts invoice 2>&1").out, HasSubstr("there is no job 'invoice'"));
}

TEST_F(Protocol, OptionsApplyAsDefaultsThenTheScheduleThenTheJobsOwn) {
  const auto answer = sync(
      R"({"name": "plain", "schedules": [{"expression": "0 0 1 1 *", "timezone": "Asia/Tokyo"}]},
         {"name": "invoice", "schedules": [{"expression": "0 2 * * *"}],
          "options": {"schedule": "0 0 1 1 *", "budget": {"memory": "1G"}}})",
      R"("integration": "any", "defaults": {"timezone": "Asia/Kolkata", "budget": {"cpu": "1s"}})");
  ASSERT_EQ(answer["status"], 200) << answer;
  EXPECT_THAT(job("billing:plain")["next_run"], testing::EndsWith("01-01T00:00:00+09:00"));
  EXPECT_THAT(job(kInvoice)["next_run"], testing::EndsWith("01-01T00:00:00+05:30"));
  EXPECT_EQ(job(kInvoice)["tags"], Json({"app:billing", "integration:any"}));
  report("a/close", R"({"outcome": "success", "cpu_seconds": 2})");
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("over_budget"));
}

TEST_F(Protocol, AJobThatIsGoneKeepsItsHistoryAndRecovers) {
  report("a/close", kSuccess);
  sync(kOverdue);
  ASSERT_TRUE(eventually([&] { return !alerts_of(kInvoice).empty(); }));
  stop_daemon(SIGKILL);
  start_daemon();
  for (int instance = 0; instance < 3; ++instance) sync(kOverdue);
  post("/apps/shop/sync", R"({"integration": "any", "jobs": []})", kShopToken);
  sync("", R"("integration": "other")");
  EXPECT_THAT(sync(R"({"name": "invoice"})", R"("integration": "other")")["notes"].dump(),
              HasSubstr("left as the integration any declares it"));
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("missed"));
  sync("");
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("missed", "recovered"));
  EXPECT_EQ(job(kInvoice)["schedule"], nullptr);
  EXPECT_EQ(job(kInvoice)["details"]["gone"], true);
  EXPECT_EQ(runs(kInvoice).size(), 1);
}

TEST_F(Protocol, AScheduleThatWeReadOtherwiseIsSaidOnceAndNotWatched) {
  const auto firing_at = [&](const char* first, const char* second) {
    return sync(fmt::format(R"({{"name": "invoice", "schedules": [{{"expression": "0 9 * * *",
        "timezone": "UTC", "next": ["2026-01-01T{}:00:00Z", "2026-01-02T{}:00:00Z"]}}]}})",
                            first, second));
  };
  EXPECT_THAT(firing_at("09", "10")["notes"].dump(), HasSubstr("fires it at 2026-01-02T10:00"));
  EXPECT_EQ(job(kInvoice)["schedule"], nullptr);
  firing_at("09", "09");
  EXPECT_EQ(job(kInvoice)["schedule"], "0 9 * * *");
  EXPECT_THAT(firing_at("08", "09")["notes"], IsEmpty());
  EXPECT_EQ(job(kInvoice)["schedule"], nullptr);
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("notice"));
}

TEST_F(Protocol, SeveralSchedulesMakeOneJobWithoutOne) {
  sync(R"({"name": "invoice", "schedules": [{"expression": "@daily"}, {"expression": "@hourly"}]},
          {"name": "twin", "schedules": [{"expression": "@daily"}, {"expression": "@daily"}]})");
  EXPECT_EQ(job(kInvoice)["schedule"], nullptr);
  EXPECT_EQ(job(kInvoice)["details"]["why_unscheduled"], "it has several schedules");
  EXPECT_EQ(job("billing:twin")["schedule"], "@daily");
}

TEST_F(Protocol, AnOlderSyncChangesNothing) {
  sync(R"({"name": "invoice"})");
  EXPECT_EQ(sync("", R"("integration": "any", "as_of": "2020-01-01T00:00:00Z")")["applied"], false);
  EXPECT_EQ(job(kInvoice)["details"]["gone"], false);
}

TEST_F(Protocol, ARunIsRecordedOnceHoweverItsReportsArrive) {
  EXPECT_EQ(report("a/open", R"({"trigger": "timer", "attempt": 2})")["changed"], true);
  EXPECT_EQ(report("a/open")["changed"], false);
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(job(kInvoice)["running"], 1);
  const std::string end = R"({"outcome": "failure", "duration_seconds": 1.5, "cpu_seconds": 0.25,
                              "error": "token=hunter2", "output": "password=hunter2\n"})";
  EXPECT_EQ(report("a/close", end)["changed"], true);
  EXPECT_EQ(report("a/close", kSuccess)["changed"], false);
  EXPECT_EQ(report("a/open")["changed"], false);
  EXPECT_EQ(report("a/take-back")["status"], 409);

  const Json run = runs(kInvoice).at(0);
  EXPECT_EQ(run["trigger"], "timer");
  EXPECT_EQ(run["attempt"], 2);
  EXPECT_EQ(run["duration"], 1.5);
  EXPECT_EQ(run["error"], "token=[redacted]");
  EXPECT_EQ(run["resources"]["cpu_total_seconds"], 0.25);
  EXPECT_EQ(run["resources"]["max_memory_bytes"], nullptr);
  EXPECT_EQ(shell("agent logs billing:invoice").out, "password=[redacted]\n");
  EXPECT_THAT(shell("agent runs billing:invoice").out, HasSubstr("failure"));
  EXPECT_EQ(job(kInvoice)["running"], 0);
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("failed"));
}

TEST_F(Protocol, ALateReportIsCountedButIsNotTheLastRun) {
  const auto close = [&](const std::string& id, int hours_ago) {
    report(id + "/close",
           fmt::format(R"({{"outcome": "success", "started_at": "{}", "duration_seconds": 1,
                           "cpu_seconds": {}, "output": "{}"}})",
                       time(fmt::format("{} hours ago", hours_ago)), hours_ago, id));
  };
  close("first", 8);
  close("third", 2);
  close("fourth", 1);
  close("second", 4);
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(job(kInvoice)["last_run"]["run_id"], "fourth");
  EXPECT_THAT(shell("agent logs billing:invoice").out, HasSubstr("fourth"));
  EXPECT_EQ(runs(kInvoice).size(), 4);
  EXPECT_EQ(Json::parse(http("/jobs/billing:invoice/runs?limit=2"))["runs"][0]["run_id"], "third");

  const std::string metrics = http("/metrics");
  const std::string labels = R"({job_name="billing:invoice",origin="bridge")";
  EXPECT_THAT(metrics, HasSubstr("job_cpu_seconds_total" + labels + ",mode=\"reported\"} 15\n"));
  EXPECT_THAT(metrics, HasSubstr("job_last_run_cpu_seconds" + labels + "} 1\n"));
  EXPECT_THAT(metrics, testing::Not(HasSubstr("job_peak_memory_bytes{"))) << "none was reported";
}

TEST_F(Protocol, ARunThatIsTakenBackLeavesNoTrace) {
  report("a/open");
  EXPECT_EQ(report("a/take-back")["changed"], true);
  EXPECT_EQ(report("a/open")["changed"], false);
  EXPECT_EQ(report("b/take-back")["changed"], false);
  EXPECT_EQ(report("b/open")["changed"], false);
  EXPECT_EQ(job(kInvoice)["running"], 0);
  EXPECT_THAT(runs(kInvoice), IsEmpty());
}

TEST_F(Protocol, ARecoveryFailsOnlyTheRunWhoseNodeDied) {
  report("dead/open", R"({"firing": "one"})");
  report("alive/open", R"({"firing": "two"})");
  report("heir/open", R"({"firing": "three", "recovers": "one"})");
  ASSERT_EQ(runs(kInvoice).size(), 1);
  EXPECT_EQ(runs(kInvoice)[0]["run_id"], "dead");
  EXPECT_EQ(runs(kInvoice)[0]["duration"], nullptr);
  EXPECT_EQ(job(kInvoice)["running"], 2);
  report("heir/close", kSuccess);
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("failed", "recovered"));
}

TEST_F(Protocol, ASuccessWithoutTheExpectedTextFails) {
  sync(R"({"name": "invoice", "options": {"expect": "sent"}})");
  report("a/close", kSuccess);
  report("b/close", R"({"outcome": "success", "output": "12 sent"})");
  EXPECT_THAT(alerts_of(kInvoice), ElementsAre("failed", "recovered"));
}

TEST_F(Protocol, ABadReportIsRefusedWithItsCauseAndChangesNothing) {
  const auto refused = [](const Json& answer, int status, const char* cause) {
    EXPECT_EQ(answer.at("status"), status) << answer;
    EXPECT_THAT(answer.value("error", ""), HasSubstr(cause));
  };
  const std::string ahead = time("1 hour");
  refused(report("a/open", "[]"), 400, "not a JSON object");
  refused(report("a/open", R"({"started_at": ")" + ahead + "\"}"), 400, "in the future");
  refused(report("a/open", R"({"started_at": "noon"})"), 400, "started_at: expected a time");
  refused(report("a/open", R"({"atempt": 1})"), 400, "did you mean 'attempt'");
  refused(report("a%20b/open"), 400, "id");
  refused(report("a/close"), 400, "outcome is missing");
  refused(report("a/close", R"({"outcome": "fine"})"), 400, "expected success");
  refused(report("a/close", R"({"outcome": "success", "cpu_seconds": -1})"), 400, "cpu_seconds");
  refused(report("a/close", R"({"outcome": "success", "duration_seconds": 1e15, "started_at": ")" +
                                time("now") + "\"}"),
          400, "in the future");
  refused(report("a/close", R"({"output": ")" + std::string(600'000, 'x') + "\"}"), 413, "");
  refused(post("/apps/billing/sync", R"({"integration": "any"})"), 400, "jobs must be a list");
  refused(sync(R"({"name": "a"}, {"name": "a"})"), 400, "twice");
  refused(sync(R"({"name": "a"}, {"name": "shop:b"})"), 400, "not a job name");
  refused(sync(R"({"name": "a"}, {"name": "b", "options": {"grace": "soon"}})"), 400, "grace");
  refused(sync(R"({"name": "a", "options": {"onAlert": {}}})"), 400, "unknown key");
  refused(sync(R"({"name": "a", "schedules": [7]})"), 400, "schedules");
  refused(sync(R"({"name": "a", "options": {"schedule": {"a": 1}}})"), 400, "expected text");
  EXPECT_THAT(agent("jobs"), IsEmpty());
}

}  // namespace
}  // namespace tidemark::test
