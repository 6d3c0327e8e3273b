#include "daemon/queries/worker_view.h"

#include <gmock/gmock.h>

#include "unit/thread_readings.h"

namespace tidemark::test {
namespace {

TreeUsage usage_of(const char* source, ThreadReading reading) {
  TreeUsage usage;
  usage.source = source;
  usage.thread_reading = std::move(reading);
  return usage;
}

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

  WorkersView look(bool resume = false) {
    if (view.look(time(), resume)) {
      ++reads;
      view.asked(time());
      pass(read_takes);
      view.take(run, time(), Moment(time().time_since_epoch()));
    }
    return view.describe();
  }

  // Asks every second.
  WorkersView watch(int seconds) {
    for (int i = 0; i < seconds; ++i) {
      look();
      pass(1);
    }
    return look();
  }

  [[nodiscard]] Instant time() const { return Instant(run.thread_reading.at); }

  static std::ptrdiff_t breaks(const WorkersView& seen) {
    return std::ranges::count_if(seen.chart, [](const WorkerPoint& point) { return !point.cpu; });
  }

  WorkerView view;
  TreeUsage run = usage_of("ebpf", reading_of({0.3, 0.3}, 4, Seconds(1000)));
  std::vector<double> cores{1.0, 0.2};
  double read_takes = 0;
  int reads = 0;
};

TEST_F(LiveView, TheFirstLookIsOfTheWholeLifeUntilThirtySecondsExist) {
  WorkersView seen = watch(29);
  EXPECT_EQ(seen.first_look, true);
  EXPECT_EQ(seen.workers.value().verdict, "balanced");
  seen = watch(1);
  EXPECT_EQ(seen.first_look, false);
  EXPECT_EQ(seen.workers.value().verdict, "saturated");
  EXPECT_NEAR(seen.since_opened.value().rows[0].cpu_seconds.count(), 36, 1e-6);
  EXPECT_NEAR(seen.since_start.value().rows[0].cpu_seconds.count(), 636, 1e-6);
}

TEST_F(LiveView, TheVerdictIsOfFiveMinutesAndTheChartOfThirtySeconds) {
  watch(200);
  cores = {0.4, 0.4};
  EXPECT_THAT(watch(15).chart.back(), testing::FieldsAre(from_unix_time(1215), 25, 0, 70, 30));
  EXPECT_THAT(watch(15).chart.back(), testing::FieldsAre(from_unix_time(1230), 20, 0, 40, 40));
  const WorkersView seen = watch(270);
  EXPECT_EQ(seen.workers.value().span_seconds, Seconds(300));
  EXPECT_EQ(seen.workers.value().verdict, "balanced");
  EXPECT_EQ(seen.since_opened.value().span_seconds, Seconds(500));
}

TEST_F(LiveView, ReadsEveryFiveSecondsHoweverOftenItIsAsked) {
  EXPECT_EQ(watch(62).next_read_seconds, Seconds(3));
  EXPECT_EQ(reads, 13);
}

TEST_F(LiveView, BacksOffToTenTimesASlowReadWithNoFalseBreak) {
  read_takes = 2;
  EXPECT_EQ(breaks(watch(180)), 0);
  EXPECT_EQ(reads, 11);
}

TEST_F(LiveView, PausesAfterTenMinutesUntilResumed) {
  EXPECT_EQ(watch(599).state, ViewState::reading);
  EXPECT_EQ(watch(120).state, ViewState::paused);
  EXPECT_EQ(reads, 120);
  EXPECT_EQ(look(true).state, ViewState::reading);
  cores = {0.4, 0.4};
  const WorkersView seen = watch(5);
  EXPECT_EQ(breaks(seen), 1);
  EXPECT_EQ(seen.chart.back().busiest, 40);
}

TEST_F(LiveView, AViewOpenedAgainGoesOnForThirtyMinutes) {
  watch(600);
  pass(20 * 60);
  WorkersView seen = look();
  EXPECT_EQ(seen.state, ViewState::reading);
  EXPECT_EQ(seen.since_opened.value().span_seconds, Seconds(1800));
  EXPECT_EQ(breaks(seen), 1);
  pass(31 * 60);
  seen = look();
  EXPECT_EQ(seen.since_opened, std::nullopt);
  EXPECT_EQ(seen.chart.size(), 0);
}

TEST_F(LiveView, ShortLivedWorkAndTotalsThatDipKeepTheWindow) {
  cores = {0.01, 0.01};
  for (int i = 0; i < 8; ++i) {
    look();
    pass(5);
    run.thread_reading.total.run += Seconds(i % 2 == 0 ? -1 : 36);
    run.thread_reading.born += 10;
  }
  const WorkersView seen = look();
  EXPECT_EQ(seen.first_look, false);
  EXPECT_EQ(seen.workers.value().verdict, "high_cpu");
  EXPECT_NEAR(seen.workers.value().rows.back().cpu_seconds.count(), 140, 1e-6);
  EXPECT_EQ(breaks(seen), 0);
}

TEST_F(LiveView, CountersThatRestartBreakTheChartAndTheWindow) {
  watch(60);
  run = usage_of("proc", reading_of({0.01, 0.01}, 4, Seconds(1060)));
  const WorkersView seen = watch(10);
  EXPECT_EQ(breaks(seen), 1);
  EXPECT_EQ(seen.first_look, true);
  EXPECT_EQ(seen.since_opened.value().span_seconds, Seconds(5));
}

TEST_F(LiveView, ARunThatDoesNotAnswerIsNotPestered) {
  ASSERT_TRUE(view.look(time(), false));
  view.asked(time());
  EXPECT_EQ(watch(29).state, ViewState::waiting);
  EXPECT_EQ(watch(1).state, ViewState::reading);
}

TEST_F(LiveView, ProcessesHaveRatesFromTheSecondReading) {
  run.top_processes.push_back({.id = 1, .pid = 7, .cpu_seconds = Seconds(50)});
  run.top_processes.push_back({.id = 2, .pid = 8, .end_seconds = Seconds(1)});
  run.resident = {{.process_id = 1, .bytes = 4096}};
  EXPECT_EQ(look().processes[0].cpu_percent, std::nullopt);
  run.top_processes[0].cpu_seconds += Seconds(4);
  const auto processes = watch(5).processes;
  EXPECT_EQ(processes[0].cpu_percent, 80);
  EXPECT_EQ(processes[0].rss_bytes, 4096);
  EXPECT_EQ(processes[1].rss_bytes, std::nullopt);
}

}  // namespace
}  // namespace tidemark::test
