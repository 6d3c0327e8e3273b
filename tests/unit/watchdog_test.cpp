#include "daemon/watchdog/watchdog.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "daemon/watchdog/moments.h"
#include "daemon/watchdog/views.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

using std::chrono::days;
using std::chrono::hours;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class WatchdogTest : public testing::Test {
 protected:
  static constexpr const char* kDefaults = "defaults: {onAlert: {report: {shell: {command: x}}}}\n";

  void SetUp() override { restart(); }

  Result<Config> parse(const std::string& yaml) {
    return load_config(scratch_.write("config.yaml", yaml), Permissions::ignore);
  }
  // Whatever was not committed is lost, as at a crash.
  void restart(const std::string& yaml = "") {
    watchdog.reset();
    watchdog = Watchdog::open(Ledger::open(scratch_.path() / "ledger.db").value(), [this] {
                 return time;
               }).value();
    watchdog->configure(parse(kDefaults + yaml).value());
  }
  void check_after(Seconds delay) {
    time += delay;
    watchdog->check();
    EXPECT_TRUE(watchdog->commit());
  }
  void run(const JobKey& key, Json record = Json::object(),
           const std::optional<std::string>& output = {}) {
    record.emplace("run_id", std::to_string(++runs_));
    record.emplace("outcome", "success");
    record.emplace("started_at", iso_time(time));
    EXPECT_TRUE(watchdog->end_reported_run(key, record, output));
  }
  std::vector<Letter> due() { return watchdog->outbox().take_due(watchdog->jobs(), time); }
  // Confirms all that is due, and gives what it was.
  std::vector<std::string> deliver() {
    std::vector<std::string> told;
    for (auto letters = due(); !letters.empty(); letters = due())
      for (const Letter& letter : letters) {
        told.push_back(letter.is_alert() ? Json::parse(letter.content)["alert"].value("alert", "")
                                         : letter.event);
        watchdog->outbox().settle(letter.id, {}, time);
      }
    EXPECT_TRUE(watchdog->commit());
    return told;
  }
  void refuse(int code) {
    for (const Letter& letter : due())
      watchdog->outbox().settle(letter.id, tl::unexpected(Error{"no", code}), time);
  }
  std::size_t stored_runs(const JobKey& key) {
    return watchdog->ledger().runs(key, Ledger::Parts::summary, 1000)->size();
  }

  const JobKey app{geteuid(), Origin::bridge, "app.nightly"};
  const JobKey own{geteuid(), Origin::config, "own"};
  const Json failure{{"outcome", "failure"}};
  Moment time{days(20'000)};
  std::optional<Watchdog> watchdog;

 private:
  test::Scratch scratch_;
  int runs_ = 0;
};

TEST_F(WatchdogTest, AnAlertIsKeptUntilItIsConfirmed) {
  watchdog->declare(app, {"@hourly", "UTC"});
  check_after(hours(2));
  EXPECT_EQ(due().size(), 1);
  restart();
  check_after(hours(2));
  EXPECT_EQ(describe_alerts(*watchdog, {}).value().parsed()["alerts"][0]["undelivered"],
            Json{"shell"});
  EXPECT_THAT(deliver(), ElementsAre("missed"));
  restart();
  watchdog->declare(app, {});
  EXPECT_THAT(deliver(), ElementsAre("recovered"));
}

TEST_F(WatchdogTest, ARunAndItsAlertAreStoredTogetherOrNotAtAll) {
  Database& database = watchdog->ledger().database();
  EXPECT_TRUE(database.run_script("ALTER TABLE outbox RENAME TO away"));
  run(app, failure);
  EXPECT_FALSE(watchdog->commit());
  EXPECT_EQ(stored_runs(app), 0);
  EXPECT_TRUE(database.run_script("ALTER TABLE away RENAME TO outbox"));
  EXPECT_TRUE(watchdog->commit());
  restart();
  EXPECT_EQ(stored_runs(app), 1);
  EXPECT_THAT(deliver(), ElementsAre("failed"));
}

TEST_F(WatchdogTest, ACrontabsOldLinesGiveWayToItsNewOnes) {
  restart("userQuota: {jobs: 2}");
  const auto line = [](const char* name) { return JobKey{geteuid() + 1, Origin::cron, name}; };
  watchdog->declare(line("kept"), {});
  for (const char* name : {"kept", "gone", "new"}) {
    run(line(name));
    check_after(hours(1));
  }
  restart();
  EXPECT_EQ(stored_runs(line("kept")), 1);
  EXPECT_EQ(stored_runs(line("new")), 1);
  EXPECT_EQ(watchdog->resolve(geteuid() + 1, "gone"), std::nullopt);
}

TEST_F(WatchdogTest, ARecoveryNeverOvertakesItsAlert) {
  run(app, failure);
  refuse(0);
  run(app);
  EXPECT_THAT(deliver(), IsEmpty());
  time += Seconds(1);
  EXPECT_THAT(deliver(), ElementsAre("failed", "recovered"));
}

TEST_F(WatchdogTest, ARunsReportIsRetriedOnlyWhileItsFailureMayPass) {
  const std::string jobs =
      "jobs: [{name: own, command: x, onSuccess: {report: {shell: {command: x}}}}]";
  restart(jobs);
  run(own);
  refuse(EAGAIN);
  EXPECT_TRUE(watchdog->commit());
  restart(jobs);
  EXPECT_EQ(watchdog->outbox().size(), 1);
  refuse(0);
  EXPECT_EQ(watchdog->outbox().size(), 0);
  EXPECT_EQ(watchdog->outbox().lost(), 1);
}

TEST_F(WatchdogTest, AReportedRunStaysOpenAndARepeatChangesNothing) {
  EXPECT_TRUE(watchdog->open_run(app, {"r", time, false, "node-1"}).value());
  EXPECT_TRUE(watchdog->commit());
  restart();
  EXPECT_FALSE(watchdog->open_run(app, {"r", time}).value());
  EXPECT_EQ(watchdog->find(app)->state.running.at(0).note, "node-1");
  check_after(hours(2));
  run(app, {{"run_id", "r"}});
  run(app, {{"run_id", "r"}, {"outcome", "failure"}});
  EXPECT_FALSE(watchdog->open_run(app, {"r", time}).value());
  EXPECT_THAT(deliver(), ElementsAre("stuck", "recovered"));
}

TEST_F(WatchdogTest, APausedOrRemovedJobIsNotMissed) {
  restart("jobs: [{name: own, command: x, schedule: '@hourly'}]");
  check_after(hours(2));
  watchdog->set_state(own, {.paused = true});
  check_after(hours(9));
  watchdog->set_state(own, {});
  check_after(Seconds(1));
  EXPECT_THAT(deliver(), ElementsAre("missed", "recovered"));
  run(own, failure);
  watchdog->configure(parse("jobs: []").value());
  check_after(hours(9));
  EXPECT_THAT(deliver(), ElementsAre("failed", "recovered"));
}

TEST_F(WatchdogTest, AnAlertSaysHowBigTheRunWasAndWhatMadeItsPeak) {
  watchdog->declare(app, {.options = {{"budget", {{"memory", "1G"}}}}});
  run(app, Json::parse(R"({"duration": 90, "resources": {
    "cpu_total_seconds": 30, "max_memory_bytes": 3221225472, "programs": [
      {"name": "sh", "peak_share_bytes": 0}, {"name": "sort", "peak_share_bytes": 3221225472}]}})"));
  EXPECT_EQ(Json::parse(due().at(0).content)["alert"]["summary"],
            "went over budget: its memory peaked at 3.00 GiB, over its budget of 1.00 GiB. The run "
            "took 1m 30s, 30.0 s of CPU, 3.00 GiB at its peak (sort 3.00 GiB)");
}

TEST_F(WatchdogTest, AStuckRunOfOursIsSizedAsFarAsItHasGone) {
  restart("jobs: [{name: own, command: x, stuckAfter: 1m}]");
  EXPECT_TRUE(watchdog->open_run(own, {"r", time, true}));
  time += Seconds(90);
  watchdog->check({{{own, "r"}, {.seconds = 90, .cpu_seconds = 30}}});
  EXPECT_EQ(Json::parse(due().at(0).content)["alert"]["summary"],
            "is stuck: it has been running for over 1m 00s. The run has so far taken 1m 30s, 30.0 "
            "s of CPU");
}

TEST_F(WatchdogTest, TheBaselineOutlastsARestart) {
  for (int i = 0; i < 5; ++i) run(app, {{"duration", 20}});
  EXPECT_TRUE(watchdog->commit());
  restart();
  run(app, {{"duration", 41}});
  EXPECT_THAT(deliver(), ElementsAre("slow"));
}

TEST_F(WatchdogTest, ARegressionThatFormat1KeptInTheBaselineStaysOpen) {
  for (const int seconds : {10, 10, 10, 10, 10, 900}) run(app, {{"duration", seconds}});
  EXPECT_THAT(deliver(), ElementsAre("slow"));
  EXPECT_TRUE(watchdog->ledger().database().run_script(R"(
    UPDATE watches SET state = json_remove(state, '$[9]');
    UPDATE baselines SET successes = json_insert(successes, '$[#]', json('[900,null,null]')))"));
  restart();
  run(app, {{"duration", 899}});
  EXPECT_THAT(deliver(), IsEmpty());
}

TEST_F(WatchdogTest, AMailThatSomeHaveGotHoldsUpNoLaterAlert) {
  run(app, {{"outcome", "failure"}});
  EXPECT_TRUE(watchdog->commit());
  const Letter first = due().at(0);
  watchdog->outbox().amend(first.id, {{"settled_recipients", {"ann@x"}}});
  watchdog->outbox().settle(first.id, tl::unexpected(Error{"452", EAGAIN}), time);
  run(app);
  EXPECT_THAT(deliver(), ElementsAre("recovered"));
}

TEST_F(WatchdogTest, AJobThatNothingDefinesLosesItsConditionsWithAge) {
  run(app, failure);
  check_after(days(29));
  EXPECT_EQ(watchdog->find(app)->state.open.size(), 1);
  check_after(days(2));
  EXPECT_THAT(watchdog->find(app)->state.open, IsEmpty());
}

TEST_F(WatchdogTest, AReportHasTheEndOfTheOutputInWholeCharactersAndNoSecret) {
  const std::string end(16 * 1024 - 1, 'x');
  run(app, {{"outcome", "failure"}, {"command", {"x", "token=abc"}}, {"error", "secret=def"}},
      "start é" + end);
  const Json content = Json::parse(due().at(0).content);
  EXPECT_EQ(content["stdout"], end);
  EXPECT_EQ(content["run"]["command"], Json{"x token=[redacted]"});
  EXPECT_EQ(content["alert"]["detail"], "an attempt failed (secret=[redacted])");
}

TEST_F(WatchdogTest, AnotherUsersJobSetsOffNoReporterOfOurs) {
  const JobKey theirs{geteuid() + 1, Origin::cli, "theirs"};
  run(theirs, Json::parse(R"({"outcome": "failure", "command": 7, "error": [], "limit": {},
                              "resources": {"programs": [1, {"peak_share_bytes": 1e99}]}})"));
  EXPECT_THAT(deliver(), IsEmpty());
  EXPECT_EQ(describe_alerts(*watchdog, {.owner = theirs.owner}).value().parsed()["open"].size(), 1);
  EXPECT_EQ(describe_alerts(*watchdog, {.job = theirs.name}).value().parsed()["alerts"].size(), 1);
  EXPECT_FALSE(describe_alerts(*watchdog, {.owner = geteuid(), .job = theirs.name}));
  EXPECT_THAT(describe_alerts(*watchdog, {.owner = geteuid()}).value().parsed()["alerts"],
              IsEmpty());
}

TEST_F(WatchdogTest, RetentionByAgeKeepsTheNewestTwenty) {
  for (int i = 0; i < 30; ++i) run(app);
  check_after(days(29));
  EXPECT_EQ(stored_runs(app), 30);
  check_after(days(2));
  EXPECT_EQ(stored_runs(app), 20);
}

TEST_F(WatchdogTest, ABadDeclarationSaysWhatIsWrong) {
  EXPECT_THAT(Watchdog::validate({.options = {{"grase", "1m"}}}).error().message,
              "options: unknown key 'grase'; did you mean 'grace'?");
  EXPECT_THAT(Watchdog::validate({.options = {{"grace", "soon"}}}).error().message,
              HasSubstr("options: grace: "));
  EXPECT_FALSE(Watchdog::validate({"61 * * * *"}));
}

TEST_F(WatchdogTest, TheConfigurationIsCheckedAsItLoads) {
  const std::map<std::string, std::string> cases{
      {"watch: [{name: a, command: x}]", "unknown key 'command'"},
      {"watch: [{name: a}, {name: a}]", "duplicate job name 'a'"},
      {"watch: [{name: a, onAlert: {report: {webhook: {}}}}]", "onAlert.report.webhook.url"},
      {"defaults: {onAlert: {report: {mail: {body: '{{#a}}'}}}}", "not a Mustache template"},
      {"checkEvery: 0.5s", "the least is 1s"}};
  for (const auto& [yaml, message] : cases)
    EXPECT_THAT(parse(yaml).error().message, HasSubstr(message));
}

}  // namespace
}  // namespace tidemark
