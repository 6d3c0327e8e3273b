#include "daemon/watchdog/watchdog.h"

#include <gmock/gmock.h>
#include <unistd.h>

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
    store.reset();
    store = Store::open(scratch_.path() / "ledger.db").value();
    watchdog = Watchdog::open(*store, [this] { return time; }).value();
    const Config config = parse(kDefaults + yaml).value();
    store->configure(config);
    watchdog->configure(config);
  }
  void check_after(Seconds delay) {
    time += delay;
    watchdog->check();
    EXPECT_TRUE(store->commit());
  }
  void run(const JobKey& key, const RunRecord& record = {},
           const std::optional<std::string>& output = {}) {
    file(key, std::to_string(++runs_), record, output);
  }
  void file(const JobKey& key, const std::string& run_id, RunRecord record,
            const std::optional<std::string>& output = {}) {
    record.outcome = record.outcome.value_or(Outcome::success);
    record.started_at = time;
    EXPECT_TRUE(watchdog->file_reported_run(key, {{run_id}, record}, output));
  }
  std::vector<Notification> due() {
    const auto config_of = [this](const JobKey& key) {
      const WatchedJob* job = watchdog->find(key);
      return job != nullptr ? job->config : nullptr;
    };
    return store->outbox().take_due(config_of, time);
  }
  static Report report_in(const Notification& letter) {
    return from_json<Report>(letter.report.text).value();
  }
  AlertList alerts(const AlertQuery& query = {}) { return list_alerts(*watchdog, query).value(); }
  // Confirms all that is due, and gives what it was.
  std::vector<std::string> deliver() {
    std::vector<std::string> told;
    for (auto letters = due(); !letters.empty(); letters = due())
      for (const Notification& letter : letters) {
        told.emplace_back(letter.is_alert() ? report_in(letter).alert.value().alert
                                            : name_of(letter.event));
        store->outbox().settle(letter.id, {}, time);
      }
    EXPECT_TRUE(store->commit());
    return told;
  }
  void refuse(ErrorKind kind) {
    for (const Notification& letter : due())
      store->outbox().settle(letter.id, fail(kind, "no"), time);
  }
  std::size_t stored_runs(const JobKey& key) {
    return store->ledger().list_runs(key, 1000)->size();
  }

  const JobKey app{geteuid(), Origin::bridge, "app.nightly"};
  const JobKey own{geteuid(), Origin::config, "own"};
  const RunRecord failure{.outcome = Outcome::failure};
  Moment time{days(20'000)};
  std::unique_ptr<Store> store;
  std::unique_ptr<Watchdog> watchdog;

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
  EXPECT_THAT(alerts().alerts.at(0).undelivered, ElementsAre("shell"));
  EXPECT_THAT(deliver(), ElementsAre("missed"));
  restart();
  watchdog->declare(app, {});
  EXPECT_THAT(deliver(), ElementsAre("recovered"));
}

TEST_F(WatchdogTest, ARunAndItsAlertAreStoredTogetherOrNotAtAll) {
  Database& database = store->database();
  EXPECT_TRUE(database.run_script("ALTER TABLE outbox RENAME TO away"));
  run(app, failure);
  EXPECT_FALSE(store->commit());
  EXPECT_EQ(stored_runs(app), 0);
  EXPECT_TRUE(database.run_script("ALTER TABLE away RENAME TO outbox"));
  EXPECT_TRUE(store->commit());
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
  refuse(ErrorKind::failed);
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
  refuse(ErrorKind::unavailable);
  EXPECT_TRUE(store->commit());
  restart(jobs);
  EXPECT_EQ(store->outbox().size(), 1);
  refuse(ErrorKind::failed);
  EXPECT_EQ(store->outbox().size(), 0);
  EXPECT_EQ(store->outbox().lost(), 1);
}

TEST_F(WatchdogTest, AReportedRunStaysOpenAndARepeatChangesNothing) {
  EXPECT_TRUE(watchdog->open_run(app, {"r", time, false, "node-1"}).value());
  EXPECT_TRUE(store->commit());
  restart();
  EXPECT_FALSE(watchdog->open_run(app, {"r", time}).value());
  EXPECT_EQ(watchdog->find(app)->state.running.at(0).note, "node-1");
  check_after(hours(2));
  file(app, "r", {});
  file(app, "r", failure);
  EXPECT_FALSE(watchdog->open_run(app, {"r", time}).value());
  EXPECT_THAT(deliver(), ElementsAre("stuck", "recovered"));
}

TEST_F(WatchdogTest, APausedOrRemovedJobIsNotMissed) {
  restart("jobs: [{name: own, command: x, schedule: '@hourly'}]");
  check_after(hours(2));
  store->set_state(own, {.paused = true});
  check_after(hours(9));
  store->set_state(own, {});
  check_after(Seconds(1));
  EXPECT_THAT(deliver(), ElementsAre("missed", "recovered"));
  run(own, failure);
  watchdog->configure(parse("jobs: []").value());
  check_after(hours(9));
  EXPECT_THAT(deliver(), ElementsAre("failed", "recovered"));
}

TEST_F(WatchdogTest, AnAlertSaysHowBigTheRunWasAndWhatMadeItsPeak) {
  watchdog->declare(app, {.options = {R"({"budget": {"memory": "1G"}})"}});
  run(app, *from_json<RunRecord>(R"({"duration": 90, "resources": {
    "exact": true, "cpu_total_seconds": 30, "max_memory_bytes": 3221225472, "programs": [
      {"name": "sh", "peak_share_bytes": 0}, {"name": "sort", "peak_share_bytes": 3221225472}]}})"));
  EXPECT_EQ(report_in(due().at(0)).alert.value().summary,
            "went over budget: its memory peaked at 3.00 GiB, over its budget of 1.00 GiB. The run "
            "took 1m 30s, 30.0 s of CPU, 3.00 GiB at its peak (sort 3.00 GiB)");
}

TEST_F(WatchdogTest, AStuckRunOfOursIsSizedAsFarAsItHasGone) {
  restart("jobs: [{name: own, command: x, stuckAfter: 1m}]");
  EXPECT_TRUE(watchdog->open_run(own, {"r", time, true}));
  time += Seconds(90);
  watchdog->check({{{own, "r"}, {.seconds = 90, .cpu_seconds = 30}}});
  EXPECT_EQ(report_in(due().at(0)).alert.value().summary,
            "is stuck: it has been running for over 1m 00s. The run has so far taken 1m 30s, 30.0 "
            "s of CPU");
}

TEST_F(WatchdogTest, TheBaselineOutlastsARestart) {
  for (int i = 0; i < 5; ++i) run(app, {.duration = Seconds(20)});
  EXPECT_TRUE(store->commit());
  restart();
  run(app, {.duration = Seconds(41)});
  EXPECT_THAT(deliver(), ElementsAre("slow"));
}

TEST_F(WatchdogTest, ARegressionThatFormat1KeptInTheBaselineStaysOpen) {
  for (const int seconds : {10, 10, 10, 10, 10, 900}) run(app, {.duration = Seconds(seconds)});
  EXPECT_THAT(deliver(), ElementsAre("slow"));
  EXPECT_TRUE(store->database().run_script(R"(
    UPDATE watches SET state = json_remove(state, '$[9]');
    UPDATE baselines SET successes = json_insert(successes, '$[#]', json('[900,null,null]')))"));
  restart();
  run(app, {.duration = Seconds(899)});
  EXPECT_THAT(deliver(), IsEmpty());
}

TEST_F(WatchdogTest, AMailThatSomeHaveGotHoldsUpNoLaterAlert) {
  run(app, failure);
  EXPECT_TRUE(store->commit());
  const Notification first = due().at(0);
  store->outbox().settle_recipients(first.id, {"ann@x"});
  store->outbox().settle(first.id, fail(ErrorKind::unavailable, "452"), time);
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
  run(app, {.command = {"x", "token=abc"}, .outcome = Outcome::failure, .error = "secret=def"},
      "start é" + end);
  const Report report = report_in(due().at(0));
  EXPECT_EQ(report.stdout_, end);
  EXPECT_THAT(report.run.value().command, ElementsAre("x token=[redacted]"));
  EXPECT_EQ(report.alert.value().detail, "an attempt failed (secret=[redacted])");
}

TEST_F(WatchdogTest, AnotherUsersJobSetsOffNoReporterOfOurs) {
  const JobKey theirs{geteuid() + 1, Origin::cli, "theirs"};
  run(theirs, failure);
  EXPECT_THAT(deliver(), IsEmpty());
  EXPECT_EQ(alerts({.owner = theirs.owner}).open.size(), 1);
  EXPECT_EQ(alerts({.job = theirs.name}).alerts.size(), 1);
  EXPECT_FALSE(list_alerts(*watchdog, {.owner = geteuid(), .job = theirs.name}));
  EXPECT_THAT(alerts({.owner = geteuid()}).alerts, IsEmpty());
}

TEST_F(WatchdogTest, AMalformedRunNeverReachesIt) {
  for (const char* field :
       {R"("command": 7)", R"("error": [])", R"("limit": {})", R"("resources": {"programs": [1]})",
        R"("resources": {"programs": [{"peak_share_bytes": 1e99}]})"})
    EXPECT_FALSE(from_json<tidemark::Run>(
        fmt::format(R"({{"outcome": "failure", "started_at": 1, {}}})", field)))
        << field;
}

TEST_F(WatchdogTest, RetentionByAgeKeepsTheNewestTwenty) {
  for (int i = 0; i < 30; ++i) run(app);
  check_after(days(29));
  EXPECT_EQ(stored_runs(app), 30);
  check_after(days(2));
  EXPECT_EQ(stored_runs(app), 20);
}

TEST_F(WatchdogTest, ABadDeclarationSaysWhatIsWrong) {
  EXPECT_THAT(read_declaration({.options = {R"({"grase": "1m"})"}}, {}).error().message,
              "options: unknown key 'grase'; did you mean 'grace'?");
  EXPECT_THAT(read_declaration({.options = {R"({"grace": "soon"})"}}, {}).error().message,
              HasSubstr("options: grace: "));
  EXPECT_FALSE(read_declaration({"61 * * * *"}, {}));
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
