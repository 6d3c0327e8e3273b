#include "daemon/queries/worker_view.h"

#include <gmock/gmock.h>

#include "unit/thread_readings.h"

namespace tidemark::test {
namespace {

// A run that has been even for 1,000 s when the view opens.
class LiveView : public testing::Test {
 protected:
  void pass(double seconds) {
    ThreadReading& reading = run.thread_reading;
    reading.at += Seconds(seconds);
    for (std::size_t i = 0; i < cores.size(); ++i) {
      reading.threads[i].used.run += Seconds(seconds * cores[i]);
      reading.total.run += Seconds(seconds * cores[i]);
    }
  }

  Json look(bool resume = false) {
    if (view.look(time(), resume)) {
      ++reads;
      view.asked(time());
      pass(read_takes);
      view.take(run, time(), time().time_since_epoch().count());
    }
    return view.describe();
  }

  // Asks every second.
  Json watch(int seconds) {
    for (int i = 0; i < seconds; ++i) {
      look();
      pass(1);
    }
    return look();
  }

  [[nodiscard]] Instant time() const { return Instant(run.thread_reading.at); }

  static std::ptrdiff_t breaks(const Json& seen) {
    return std::count_if(seen["chart"].begin(), seen["chart"].end(),
                         [](const Json& point) { return point[1].is_null(); });
  }

  WorkerView view;
  Resources run{.source = "ebpf", .thread_reading = reading_of({0.3, 0.3}, 4, Seconds(1000))};
  std::vector<double> cores{1.0, 0.2};
  double read_takes = 0;
  int reads = 0;
};

TEST_F(LiveView, TheFirstLookIsOfTheWholeLifeUntilThirtySecondsExist) {
  Json seen = watch(29);
  EXPECT_EQ(seen["first_look"], true);
  EXPECT_EQ(seen["workers"]["verdict"], "balanced");
  seen = watch(1);
  EXPECT_EQ(seen["first_look"], false);
  EXPECT_EQ(seen["workers"]["verdict"], "saturated");
  EXPECT_EQ(seen["since_opened"]["rows"][0]["cpu_seconds"], 36);
  EXPECT_EQ(seen["since_start"]["rows"][0]["cpu_seconds"], 636);
}

TEST_F(LiveView, TheVerdictIsOfFiveMinutesAndTheChartOfThirtySeconds) {
  watch(200);
  cores = {0.4, 0.4};
  EXPECT_EQ(watch(15)["chart"].back(), Json({1215, 25, 0, 70, 30}));
  EXPECT_EQ(watch(15)["chart"].back(), Json({1230, 20, 0, 40, 40}));
  const Json seen = watch(270);
  EXPECT_EQ(seen["workers"]["span_seconds"], 300);
  EXPECT_EQ(seen["workers"]["verdict"], "balanced");
  EXPECT_EQ(seen["since_opened"]["span_seconds"], 500);
}

TEST_F(LiveView, ReadsEveryFiveSecondsHoweverOftenItIsAsked) {
  EXPECT_EQ(watch(62)["next_read_seconds"], 3);
  EXPECT_EQ(reads, 13);
}

TEST_F(LiveView, BacksOffToTenTimesASlowReadWithNoFalseBreak) {
  read_takes = 2;
  EXPECT_EQ(breaks(watch(180)), 0);
  EXPECT_EQ(reads, 11);
}

TEST_F(LiveView, PausesAfterTenMinutesUntilResumed) {
  EXPECT_EQ(watch(599)["state"], "reading");
  EXPECT_EQ(watch(120)["state"], "paused");
  EXPECT_EQ(reads, 120);
  EXPECT_EQ(look(true)["state"], "reading");
  cores = {0.4, 0.4};
  const Json seen = watch(5);
  EXPECT_EQ(breaks(seen), 1);
  EXPECT_EQ(seen["chart"].back()[3], 40);
}

TEST_F(LiveView, AViewOpenedAgainGoesOnForThirtyMinutes) {
  watch(600);
  pass(20 * 60);
  Json seen = look();
  EXPECT_EQ(seen["state"], "reading");
  EXPECT_EQ(seen["since_opened"]["span_seconds"], 1800);
  EXPECT_EQ(breaks(seen), 1);
  pass(31 * 60);
  seen = look();
  EXPECT_EQ(seen["since_opened"], nullptr);
  EXPECT_EQ(seen["chart"].size(), 0);
}

TEST_F(LiveView, ShortLivedWorkAndTotalsThatDipKeepTheWindow) {
  cores = {0.01, 0.01};
  for (int i = 0; i < 8; ++i) {
    look();
    pass(5);
    run.thread_reading.total.run += Seconds(i % 2 == 0 ? -1 : 36);
    run.thread_reading.born += 10;
  }
  const Json seen = look();
  EXPECT_EQ(seen["first_look"], false);
  EXPECT_EQ(seen["workers"]["verdict"], "high_cpu");
  EXPECT_EQ(seen["workers"]["rows"].back()["cpu_seconds"], 140);
  EXPECT_EQ(breaks(seen), 0);
}

TEST_F(LiveView, CountersThatRestartBreakTheChartAndTheWindow) {
  watch(60);
  run = {.source = "proc", .thread_reading = reading_of({0.01, 0.01}, 4, Seconds(1060))};
  const Json seen = watch(10);
  EXPECT_EQ(breaks(seen), 1);
  EXPECT_EQ(seen["first_look"], true);
  EXPECT_EQ(seen["since_opened"]["span_seconds"], 5);
}

TEST_F(LiveView, ARunThatDoesNotAnswerIsNotPestered) {
  ASSERT_TRUE(view.look(time(), false));
  view.asked(time());
  EXPECT_EQ(watch(29)["state"], "waiting");
  EXPECT_EQ(watch(1)["state"], "reading");
}

TEST_F(LiveView, ProcessesHaveRatesFromTheSecondReading) {
  run.top_processes = {{.pid = 7, .cpu = Seconds(50), .rss = 4096}, {.pid = 8, .end = Seconds(1)}};
  EXPECT_EQ(look()["processes"][0]["cpu_percent"], nullptr);
  run.top_processes[0].cpu += Seconds(4);
  const Json processes = watch(5)["processes"];
  EXPECT_EQ(processes[0]["cpu_percent"], 80);
  EXPECT_EQ(processes[0]["rss_bytes"], 4096);
  EXPECT_EQ(processes[1]["rss_bytes"], nullptr);
}

}  // namespace
}  // namespace tidemark::test
