// The daemon's scheduling, with a stepped clock and no processes.
#include "daemon/jobs/jobs.h"

#include <gmock/gmock.h>

namespace tidemark {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr WallTime kMidnight = std::chrono::sys_days(2027y / 3 / 1);

// As HH:MM:SS.
std::string time_of_day(Moment time) { return iso_8601(time).substr(11, 8); }

class SteppedClock final : public JobClock {
 public:
  [[nodiscard]] Moment now() const override { return time_; }
  EventLoop::Wait after(Seconds delay, EventLoop::Callback callback) override {
    auto wait = std::make_shared<EventLoop::Callback>(std::move(callback));
    timers_.emplace(time_ + delay - steps_, wait);
    return wait;
  }
  void set_alarm(std::optional<WallTime> time, OnAlarm on_alarm) override {
    alarm_ = time ? Moment(*time) : Moment::max();
    on_alarm_ = std::move(on_alarm);
  }

  // Rings the timers and the alarm, each at its time.
  void pass(Seconds delay) {
    const Moment end = time_ + delay;
    while (std::min(next_timer(), alarm_) <= end) {
      time_ = std::max(time_, std::min(next_timer(), alarm_));
      if (alarm_ < next_timer())
        ring(false);
      else if (const auto callback = timers_.extract(timers_.begin()).mapped().lock())
        (*callback)();
    }
    time_ = end;
  }
  // Sets the wall clock, as a suspend or an administrator does. Timers keep their delays.
  void step(Seconds change) {
    time_ += change;
    steps_ += change;
    ring(true);
  }

 private:
  [[nodiscard]] Moment next_timer() const {
    return timers_.empty() ? Moment::max() : timers_.begin()->first + steps_;
  }
  void ring(bool was_set) {
    alarm_ = Moment::max();
    if (const OnAlarm on_alarm = std::exchange(on_alarm_, nullptr)) on_alarm(was_set);
  }

  Moment time_ = kMidnight;
  Seconds steps_{};
  std::multimap<Moment, std::weak_ptr<EventLoop::Callback>> timers_;
  Moment alarm_ = Moment::max();
  OnAlarm on_alarm_;
};

// A run goes on until the test ends it.
struct FakeLauncher final : Launcher {
  void prepare(const JobConfig& /*job*/, const RunHeader& header) override {
    prepared.insert(header.run_id);
  }
  void call_off(const std::string& run_id) override { prepared.erase(run_id); }
  void start(const JobConfig& /*job*/, const RunHeader& header) override {
    prepared.erase(header.run_id);
    running.push_back(header);
    events.push_back(header.trigger + ' ' + time_of_day(header.started_at) +
                     (header.attempt > 1 ? fmt::format(" attempt {}", header.attempt) : ""));
  }
  void skip(const JobConfig& /*job*/, const RunHeader& header, const std::string& why) override {
    prepared.erase(header.run_id);
    events.push_back("skipped: " + why);
  }
  void note_wait(const RunHeader& header, Moment until) override { last_wait = {header, until}; }
  std::size_t cancel(const JobKey& job) override {
    const auto count = std::ranges::count(running, job, &RunHeader::key);
    if (count > 0) events.emplace_back("cancelled");
    return count;
  }
  [[nodiscard]] bool is_running(const JobKey& job) const override {
    return std::ranges::count(running, job, &RunHeader::key) > 0;
  }

  std::set<std::string> prepared;
  std::vector<RunHeader> running;
  LeftRun last_wait;
  std::vector<std::string> events;
};

struct FakeMemory final : JobMemory {
  void save_state(const JobKey& job, const JobState& state) override { states[job] = state; }
  void save_tick(WallTime time) override { tick = time; }
  [[nodiscard]] std::optional<WallTime> last_tick() const override { return tick; }
  [[nodiscard]] bool is_failing() const override { return false; }

  std::map<JobKey, JobState> states;
  std::optional<WallTime> tick;
};

// One job, which is hourly until a test changes it. The clock starts at midnight.
class Scheduling : public testing::Test {
 protected:
  using Events = std::vector<std::string>;

  void configure() { jobs->configure({{std::make_shared<const JobConfig>(job)}}); }
  // The daemon dies with its runs, and the next starts that much later.
  void restart_after(Seconds down, const std::vector<LeftRun>& left = {}) {
    clock.set_alarm({}, nullptr);
    jobs.reset();
    launcher.running.clear();
    clock.pass(down);
    jobs.emplace(clock, launcher, memory, memory.states);
    configure();
    jobs->resume(left);
  }
  // All that has happened since the last call.
  Events pass(Seconds delay) {
    clock.pass(delay);
    return std::exchange(launcher.events, {});
  }
  void end_run(bool failed = false) {
    const RunHeader oldest = launcher.running.at(0);
    launcher.running.erase(launcher.running.begin());
    jobs->run_ended(oldest, failed);
  }
  void fail_run() { end_run(true); }
  void start_and_fail() {
    configure();
    ASSERT_TRUE(jobs->start("a"));
    fail_run();
    launcher.events.clear();
  }

  JobConfig job{.name = "a", .schedule = Schedule::parse("@hourly", "UTC").value()};
  SteppedClock clock;
  FakeLauncher launcher;
  FakeMemory memory;
  std::optional<Jobs> jobs{std::in_place, clock, launcher, memory, memory.states};
};

TEST_F(Scheduling, ARunIsPreparedJustBeforeItsSlotAndStartsAtIt) {
  configure();
  EXPECT_EQ(jobs->find("a")->next_due, kMidnight + 1h);
  EXPECT_THAT(pass(1h - 1s), IsEmpty());
  EXPECT_THAT(launcher.prepared, IsEmpty());
  EXPECT_THAT(pass(0.5s), IsEmpty());
  EXPECT_EQ(launcher.prepared.size(), 1);
  EXPECT_THAT(pass(0.5s), ElementsAre("schedule 01:00:00"));
  EXPECT_THAT(launcher.prepared, IsEmpty());
  EXPECT_EQ(launcher.running.at(0).scheduled_at, kMidnight + 1h);
}

TEST_F(Scheduling, AReloadNeitherLosesNorDoublesASlot) {
  configure();
  pass(1h - 0.5s);
  configure();
  EXPECT_THAT(pass(0.5s), ElementsAre("schedule 01:00:00"));
  configure();
  EXPECT_THAT(pass(59min), IsEmpty());
  EXPECT_THAT(launcher.prepared, IsEmpty());
}

TEST_F(Scheduling, ARemovedJobIsKnownOnlyWhileItRuns) {
  configure();
  pass(1h);
  jobs->configure({});
  EXPECT_THAT(pass(5h), IsEmpty());
  EXPECT_TRUE(jobs->key_for("a"));
  end_run();
  EXPECT_FALSE(jobs->key_for("a"));
}

TEST_F(Scheduling, ADisabledJobRunsOnlyOnRequest) {
  job.enabled = false;
  configure();
  EXPECT_THAT(pass(2h), IsEmpty());
  EXPECT_TRUE(jobs->start("a"));
  EXPECT_THAT(pass(0s), ElementsAre("manual 02:00:00"));
}

TEST_F(Scheduling, ARebootJobRunsOnce) {
  job.schedule = Schedule::parse("@reboot", "UTC").value();
  configure();
  jobs->start_reboot_jobs();
  EXPECT_THAT(pass(48h), ElementsAre("reboot 00:00:00"));
}

TEST_F(Scheduling, AllowLetsRunsOverlap) {
  configure();
  EXPECT_THAT(pass(2h), ElementsAre("schedule 01:00:00", "schedule 02:00:00"));
}

TEST_F(Scheduling, ForbidSkipsASlotAndRefusesARequest) {
  job.concurrency = Concurrency::forbid;
  configure();
  EXPECT_THAT(pass(2h),
              ElementsAre("schedule 01:00:00", "skipped: the previous run was still going"));
  EXPECT_EQ(jobs->start("a").error().kind, ErrorKind::conflict);
  end_run();
  EXPECT_THAT(pass(1h), ElementsAre("schedule 03:00:00"));
}

TEST_F(Scheduling, ReplaceStartsOnlyTheNewestOnceTheOldRunHasEnded) {
  job.concurrency = Concurrency::replace;
  configure();
  EXPECT_THAT(pass(2h), ElementsAre("schedule 01:00:00", "cancelled"));
  EXPECT_THAT(pass(1h + 5s),
              ElementsAre("cancelled", "skipped: a later run replaced it before it could start"));
  end_run();
  EXPECT_THAT(pass(0s), ElementsAre("schedule 03:00:05"));
  EXPECT_EQ(launcher.running.at(0).scheduled_at, kMidnight + 3h);
}

TEST_F(Scheduling, RetriesBackOffUpToTheLongestDelayAndRunOut) {
  job.retry = {.maximum_retries = 3, .initial_delay = 10s, .maximum_delay = 30s};
  start_and_fail();
  EXPECT_THAT(pass(1min), ElementsAre("retry 00:00:10 attempt 2"));
  fail_run();
  EXPECT_THAT(pass(1min), ElementsAre("retry 00:01:20 attempt 3"));
  fail_run();
  EXPECT_THAT(pass(1min), ElementsAre("retry 00:02:30 attempt 4"));
  fail_run();
  EXPECT_THAT(pass(1h), ElementsAre("schedule 01:00:00"));
}

TEST_F(Scheduling, ASuccessIsNotRetried) {
  job.retry.maximum_retries = -1;
  start_and_fail();
  EXPECT_THAT(pass(1s), ElementsAre("retry 00:00:01 attempt 2"));
  end_run();
  EXPECT_THAT(pass(30min), IsEmpty());
}

TEST_F(Scheduling, ASlotStandsInForAPendingRetry) {
  job.retry = {.maximum_retries = 1, .initial_delay = 90min, .maximum_delay = 2h};
  start_and_fail();
  EXPECT_THAT(pass(110min), ElementsAre("schedule 01:00:00 attempt 2"));
}

TEST_F(Scheduling, ARetryOutlastsAReloadAndARestart) {
  job.retry = {.maximum_retries = 1, .initial_delay = 1min};
  start_and_fail();
  configure();
  restart_after(20s);
  EXPECT_THAT(pass(5min), ElementsAre("retry 00:01:00 attempt 2"));
}

TEST_F(Scheduling, CancelEndsRunsAndDropsWhatWaits) {
  job.retry.maximum_retries = 1;
  job.concurrency = Concurrency::replace;
  start_and_fail();
  EXPECT_EQ(jobs->cancel("a"), 0);
  EXPECT_THAT(pass(2h), ElementsAre("schedule 01:00:00", "cancelled"));
  EXPECT_EQ(jobs->cancel("a"), 1);
  end_run();
  EXPECT_THAT(pass(1h), ElementsAre("skipped: it was cancelled", "cancelled", "schedule 03:00:00"));
}

TEST_F(Scheduling, APauseOutlastsARestartAndNothingIsMadeUpAfterIt) {
  job.retry.maximum_retries = 1;
  job.on_missed = OnMissed::run_all;
  start_and_fail();
  jobs->pause("a", true);
  EXPECT_THAT(pass(2h), IsEmpty());
  restart_after(1h);
  EXPECT_THAT(pass(90min), IsEmpty());
  jobs->pause("a", false);
  EXPECT_THAT(pass(1h), ElementsAre("schedule 05:00:00"));
}

TEST_F(Scheduling, APauseCallsOffAPreparedRun) {
  configure();
  pass(1h - 0.5s);
  jobs->pause("a", true);
  EXPECT_THAT(launcher.prepared, IsEmpty());
  EXPECT_THAT(pass(1s), IsEmpty());
}

TEST_F(Scheduling, JitterDelaysARunThatTheNextDaemonStillStarts) {
  job.jitter = 30min;
  configure();
  EXPECT_THAT(pass(1h), IsEmpty());
  const Moment until = launcher.last_wait.waits_until.value();
  EXPECT_LE(until, kMidnight + 90min);
  restart_after(0s, {launcher.last_wait});
  EXPECT_THAT(pass(59min), ElementsAre("schedule " + time_of_day(until)));
}

TEST_F(Scheduling, SlotsThatTheClockJumpsOverAreFiledAsOneSkip) {
  configure();
  clock.step(210min);
  EXPECT_THAT(pass(30min), ElementsAre("skipped: 3 slots were missed", "schedule 04:00:00"));
}

TEST_F(Scheduling, ASlotThatIsReachedWithinAMinuteStillRuns) {
  configure();
  clock.step(61min);
  EXPECT_THAT(pass(0s), ElementsAre("schedule 01:01:00"));
}

TEST_F(Scheduling, RunOnceMakesUpTheNewestMissedSlot) {
  job.on_missed = OnMissed::run_once;
  configure();
  restart_after(210min);
  EXPECT_THAT(pass(0s), ElementsAre("skipped: 2 slots were missed", "missed 03:30:00"));
  EXPECT_EQ(launcher.running.at(0).scheduled_at, kMidnight + 3h);
}

TEST_F(Scheduling, RunAllMakesUpEachMissedSlotInTurn) {
  job.on_missed = OnMissed::run_all;
  configure();
  restart_after(210min);
  for (const auto slot : {1h, 2h, 3h}) {
    EXPECT_THAT(pass(0s), ElementsAre("missed 03:30:00"));
    EXPECT_EQ(launcher.running.at(0).scheduled_at, kMidnight + slot);
    end_run();
  }
  EXPECT_THAT(pass(0s), IsEmpty());
}

TEST_F(Scheduling, AJobThatWasAddedWhileTheDaemonWasDownHasMissedNothing) {
  job.on_missed = OnMissed::run_all;
  jobs->configure({});
  restart_after(210min);
  EXPECT_THAT(pass(30min), ElementsAre("schedule 04:00:00"));
}

TEST_F(Scheduling, ASlotThatStartedJustBeforeACrashIsNotTakenAgain) {
  configure();
  pass(1h);
  memory.tick = kMidnight;
  restart_after(5s, {{launcher.running.at(0)}});
  EXPECT_THAT(pass(1h), ElementsAre("schedule 02:00:00"));
}

TEST_F(Scheduling, AClockThatIsSetBackRepeatsNoSlotUnlessItGoesFar) {
  configure();
  pass(70min);
  clock.step(-20min);
  EXPECT_THAT(pass(70min), ElementsAre("schedule 02:00:00"));
  clock.step(-270min);
  EXPECT_THAT(pass(30min), ElementsAre("schedule 22:00:00"));
}

}  // namespace
}  // namespace tidemark
