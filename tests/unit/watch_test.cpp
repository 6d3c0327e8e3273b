#include "tidemark/watch.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <functional>

namespace tidemark {
namespace {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""s;

// One job and its clock, which starts at a midnight in UTC. Each step gives what it alerted.
struct SteppedJob {
  Expectation expected;
  WatchState state;
  Moment now{std::chrono::days(20'000)};
  int runs = 0;

  explicit SteppedJob(const char* schedule = nullptr, WatchRules rules = {})
      : expected{std::move(rules)} {
    if (schedule != nullptr) expected.schedule = Schedule::parse(schedule, "UTC").value();
    reschedule(state, expected, now);
  }

  std::string alerts() {
    const Alerts taken = take_alerts(state, now);
    std::string told = taken.recovered_from.empty() ? "" : " recovered";
    for (const Symptom& symptom : taken.opened) told.append(" ") += name_of(symptom.condition());
    return told.erase(0, 1);
  }
  std::string wait(Seconds time) {
    now += time;
    check_time(state, expected, now);
    return alerts();
  }
  std::string open(const std::string& id, bool seen) {
    note_start(state, expected, {id, now, seen});
    return alerts();
  }
  std::string end(const EndedRun& ended) {
    note_end(state, expected, ended, now);
    return alerts();
  }
  std::string run(RunSize size = {1}, Outcome outcome = Outcome::success) {
    const Moment started_at = std::exchange(now, now + Seconds(size.seconds.value_or(0)));
    return end({std::to_string(++runs), outcome, started_at, size});
  }
  std::string fail() { return run({1}, Outcome::failure); }
  void run_times(int times, RunSize size) {
    for (int i = 0; i < times; ++i) run(size);
  }
};

TEST(Missed, AlertsOnceAfterTheGraceAndRecoversOnce) {
  SteppedJob job("0 2 * * *");
  EXPECT_EQ(job.wait(2h + 10min), "");
  EXPECT_EQ(job.wait(1s), "missed");
  EXPECT_EQ(job.wait(72h), "");
  EXPECT_EQ(job.run(), "recovered");
  EXPECT_EQ(job.run(), "");
  EXPECT_EQ(job.wait(23h), "");
  EXPECT_EQ(job.wait(1h), "missed");
}

TEST(Missed, AStartCountsUpToAMinuteEarly) {
  for (const auto& [early, told] : {std::pair{60s, ""}, {61s, "missed"}}) {
    SteppedJob job("0 2 * * *");
    job.wait(2h - early);
    job.run();
    EXPECT_EQ(job.wait(1h), told);
  }
}

TEST(Missed, AnEarlyStartAfterAMissCountsForBoth) {
  SteppedJob job("0 * * * *");
  EXPECT_EQ(job.wait(2h - 30s), "missed");
  EXPECT_EQ(job.run(), "recovered");
  EXPECT_EQ(job.wait(30min), "");
}

TEST(Missed, AStartOnTimeDoesNotAlsoAnswerTheNextMinute) {
  SteppedJob job("* * * * *", {.grace = 10s});
  job.wait(60.5s);
  job.run();
  EXPECT_EQ(job.wait(69s), "missed");
}

TEST(Missed, EveryCountsFromTheLastStart) {
  SteppedJob job("every 1h");
  job.wait(30min);
  job.run();
  EXPECT_EQ(job.wait(69min), "");
  EXPECT_EQ(job.wait(1min), "missed");
}

TEST(Missed, ClosesWithARecoveryWhenTheScheduleGoes) {
  SteppedJob job("@hourly");
  job.fail();
  EXPECT_EQ(job.wait(2h), "missed");
  job.expected.schedule.reset();
  reschedule(job.state, job.expected, job.now);
  EXPECT_EQ(job.alerts(), "recovered");
  EXPECT_EQ(job.state.open.size(), 1);
  EXPECT_EQ(job.wait(100h), "");
}

TEST(Missed, NeitherASkippedSlotNorARunTakenBackIsAStart) {
  SteppedJob job("@hourly");
  job.wait(1h);
  job.run({}, Outcome::skipped);
  job.open("lock", false);
  EXPECT_EQ(job.wait(20min), "");
  EXPECT_TRUE(take_back(job.state, job.expected, "lock", job.now));
  EXPECT_EQ(job.wait(1s), "missed");
}

TEST(Missed, ALateReportOfAnOldRunDoesNotCloseIt) {
  SteppedJob job("@hourly");
  EXPECT_EQ(job.wait(5h), "missed");
  EXPECT_EQ(job.end({"old", Outcome::success, job.now - 4h, {1}}), "");
}

TEST(Missed, FollowsAClockThatWentBack) {
  SteppedJob job("@hourly");
  job.run();
  job.wait(-1000h);
  EXPECT_EQ(job.wait(2h), "missed");
}

TEST(Failed, CountsAttemptsInARow) {
  SteppedJob job(nullptr, {.failures_before_alert = 3});
  EXPECT_EQ(job.fail() + job.fail(), "");
  EXPECT_EQ(job.run(), "");
  EXPECT_EQ(job.run({1}, Outcome::timeout), "");
  EXPECT_EQ(job.run({1}, Outcome::cancelled), "");
  EXPECT_EQ(job.run({}, Outcome::interrupted), "");
  EXPECT_EQ(job.fail(), "failed");
  EXPECT_EQ(job.fail(), "");
  EXPECT_EQ(job.run(), "recovered");
}

TEST(Failed, OutputThatLacksWhatIsExpectedAlertsAtOnce) {
  SteppedJob job(nullptr, {.failures_before_alert = 3});
  EXPECT_EQ(job.end({"1", Outcome::success, job.now, {1}, true}), "failed");
  EXPECT_TRUE(job.state.successes.empty());
}

TEST(Failed, ARunReportedOutOfOrderIsNotJudged) {
  SteppedJob job;
  job.run();
  EXPECT_EQ(job.end({"old", Outcome::failure, job.now - 1h, {1}}), "");
}

TEST(Recovered, WaitsUntilTheJobIsWell) {
  SteppedJob job("@hourly");
  EXPECT_EQ(job.wait(2h), "missed");
  EXPECT_EQ(job.open("1", true), "");
  EXPECT_TRUE(job.state.open.empty());
  EXPECT_EQ(job.end({"1", Outcome::failure, job.now, {0}}), "failed");
  EXPECT_EQ(job.run(), "recovered");
}

TEST(Stuck, HasADefaultOnlyForARunThatWeCannotSee) {
  SteppedJob ours;
  ours.open("1", true);
  EXPECT_EQ(ours.wait(1000h), "");
  ours.expected.rules.stuck_after = 999h;
  EXPECT_EQ(ours.wait(0s), "stuck");

  SteppedJob reported;
  reported.open("1", false);
  EXPECT_EQ(reported.wait(1h), "");
  EXPECT_EQ(reported.wait(1s), "stuck");
  EXPECT_EQ(reported.wait(1h), "");
  EXPECT_EQ(reported.end({"1", Outcome::success, reported.now - 2h, {7200}}), "recovered");
}

TEST(Stuck, ALaterSuccessWritesOffOnlyARunThatWeCannotSee) {
  for (const bool seen : {false, true}) {
    SteppedJob job(nullptr, {.stuck_after = 1h});
    job.open("lost", seen);
    EXPECT_EQ(job.wait(2h), "stuck");
    EXPECT_EQ(job.run(), seen ? "" : "recovered");
    EXPECT_EQ(job.wait(1min), "");
  }
}

// What a run of that size alerts after these successes.
std::string after_baseline(const std::vector<std::pair<int, RunSize>>& baseline, RunSize size) {
  SteppedJob job;
  for (const auto& [times, usual] : baseline)
    job.state.successes.insert(job.state.successes.end(), times, usual);
  return job.run(size);
}

TEST(Slow, IsTwiceTheP95OfAtLeastFiveAndAtLeastTenSeconds) {
  EXPECT_EQ(after_baseline({{4, {20}}}, {1000}), "");
  EXPECT_EQ(after_baseline({{5, {20}}}, {40}), "");
  EXPECT_EQ(after_baseline({{5, {20}}}, {41}), "slow");
  EXPECT_EQ(after_baseline({{5, {1}}}, {10}), "");
  EXPECT_EQ(after_baseline({{5, {1}}}, {11}), "slow");
  EXPECT_EQ(after_baseline({{19, {20}}, {1, {500}}}, {41}), "slow");
  EXPECT_EQ(after_baseline({{18, {20}}, {2, {500}}}, {999}), "");
}

TEST(Regression, StaysOpenUntilTheFigureComesBack) {
  for (const auto& [worse, name] : {std::pair{RunSize{100, 1, 1e8}, "slow"},
                                    {{20, 100, 1e8}, "over_budget"},
                                    {{20, 1, 1e9}, "over_budget"}}) {
    SteppedJob job;
    job.run_times(5, {20, 1, 1e8});
    EXPECT_EQ(job.run(worse), name);
    for (int again = 0; again < 30; ++again) EXPECT_EQ(job.run(worse) + job.run({}), "");
    EXPECT_EQ(job.run({20, 1, 1e8}), "recovered");
  }
}

TEST(Regression, OnceAcceptedIsTheLevelThatTheNextIsJudgedBy) {
  SteppedJob job(nullptr, {.cpu_budget = 5s});
  job.run_times(20, {20});
  EXPECT_EQ(job.run({100, 9}), "slow over_budget");
  EXPECT_THAT(accept_regression(job.state), testing::ElementsAre(Condition::slow));
  EXPECT_EQ(job.alerts(), "") << "a budget cannot be accepted";
  EXPECT_EQ(job.run({100, 1}), "recovered");
  EXPECT_EQ(job.run({201, 1}), "slow");
}

TEST(Slow, ForgetsAllButTheLastTwenty) {
  SteppedJob job;
  job.run_times(20, {500});
  job.run_times(20, {20});
  EXPECT_EQ(job.run({41}), "slow");
}

TEST(Slow, ExplicitLimitsReplaceTheBaseline) {
  SteppedJob job(nullptr, {.max_duration = 100s, .min_duration = 5s});
  job.run_times(5, {6});
  EXPECT_EQ(job.run({100}), "");
  EXPECT_EQ(job.run({101}), "slow");
  EXPECT_EQ(job.run({4}), "too_short");
  EXPECT_EQ(job.run({5}), "recovered");
}

TEST(OverBudget, IsThreeTimesTheMedianAndAboveAllAndAboveAFloor) {
  EXPECT_EQ(after_baseline({{5, {1, 20}}}, {1, 60}), "");
  EXPECT_EQ(after_baseline({{5, {1, 20}}}, {1, 61}), "over_budget");
  EXPECT_EQ(after_baseline({{5, {1, 20}}, {1, {1, 90}}}, {1, 90}), "");
  EXPECT_EQ(after_baseline({{5, {1, 0.1, 1e6}}}, {1, 10, 6e7}), "");
  EXPECT_EQ(after_baseline({{5, {1, 0.1, 1e6}}}, {1, 10, 7e7}), "over_budget");
  EXPECT_EQ(after_baseline({{20, {1}}}, {1, 1e4, 1e12}), "");  // Unknown is not zero.
}

TEST(OverBudget, ABudgetNeedsNoBaseline) {
  SteppedJob job(nullptr, {.cpu_budget = 2s, .memory_budget = 1000});
  EXPECT_EQ(job.run({1, 2, 1000}), "");
  EXPECT_EQ(job.run({1, 3, 1000}), "over_budget");
  EXPECT_EQ(job.run({1, 2, 1001}), "");
  EXPECT_EQ(job.run({1, 2, 1000}), "recovered");
}

TEST(Silence, TellsAtItsEndOnlyWhatStillHolds) {
  SteppedJob job("0 2 * * *");
  job.state.silenced_until = job.now + 5h;
  EXPECT_EQ(job.fail(), "");
  EXPECT_EQ(job.run(), "");
  EXPECT_EQ(job.wait(4h), "");
  EXPECT_EQ(job.wait(1h), "missed");
  job.state.silenced_until = job.now + 1h;
  EXPECT_EQ(job.run(), "");
  EXPECT_EQ(job.wait(1h), "recovered");
}

TEST(WatchProperty, WhateverHappensAGoodRunLeavesNothingOpenOrUntold) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& steps) {
    SteppedJob job("@hourly", {.failures_before_alert = 2, .max_duration = 100s});
    const std::array<std::function<std::string()>, 6> events{
        [&] { return job.wait(50min); },
        [&] { return job.run(); },
        [&] { return job.fail(); },
        [&] { return job.run({200}); },
        [&] { return job.run({1}, Outcome::cancelled); },
        [&] { return job.open(std::to_string(++job.runs), false); }};
    bool is_alarmed = false;
    const auto hear = [&](const std::string& told) {
      if (told.starts_with("recovered")) RC_ASSERT(std::exchange(is_alarmed, false));
      if (!told.empty() && told != "recovered") is_alarmed = true;
      RC_ASSERT(is_alarmed || job.state.open.empty());
      RC_ASSERT(job.alerts().empty());
    };
    for (const std::uint8_t step : steps) hear(events.at(step % events.size())());
    hear(job.wait(2h));
    hear(job.run());
    RC_ASSERT(!is_alarmed);
  }));
}

}  // namespace
}  // namespace tidemark
