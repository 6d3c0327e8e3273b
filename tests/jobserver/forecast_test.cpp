#include "exec/jobserver/forecast.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/units.h"

namespace tidemark {
namespace {

// Jobs that each grow evenly to their peak and end, run as make would run them.
class SimulatedBuild {
 public:
  struct Job {
    Bytes peak;
    int ticks;
  };
  static constexpr Seconds kTick{0.01};

  SimulatedBuild(Bytes budget, std::size_t slots, const std::vector<Job>& jobs,
                 std::optional<Bytes> job_memory = {})
      : forecast_(budget, job_memory) {
    for (auto next = jobs.begin(); next != jobs.end() || !running_.empty(); ++ticks) {
      const std::size_t room = look();
      for (std::size_t started = 0; next != jobs.end() && running_.size() < slots;) {
        if (!running_.empty() && started++ == room) break;
        running_[static_cast<pid_t>(next - jobs.begin())] = {*next, 0};
        ++next;
      }
      most_jobs = std::max(most_jobs, running_.size());
      for (auto& [pid, job] : running_) ++job.second;
      std::erase_if(running_,
                    [](const auto& job) { return job.second.second > job.second.first.ticks; });
    }
  }

  Bytes peak = 0;
  std::size_t most_jobs = 0;
  int ticks = 0;

 private:
  std::size_t look() {
    std::vector<JobSample> samples;
    Bytes memory = 0;
    for (const auto& [pid, state] : running_) {
      const auto& [job, age] = state;
      const Bytes size = job.peak * age / job.ticks;
      samples.push_back({pid, size, size, kTick * age});
      memory += size;
    }
    peak = std::max(peak, memory);
    forecast_.observe(Instant(kTick * ticks), samples, std::max<std::size_t>(samples.size(), 1));
    return forecast_.room_for_jobs(memory);
  }

  MemoryForecast forecast_;
  std::map<pid_t, std::pair<Job, int>> running_;
};

using SimulatedJobs = std::vector<SimulatedBuild::Job>;

RC_GTEST_PROP(Forecast, LikeJobsStayWithinTheBudgetHoweverSlowlyTheyGrow, ()) {
  const Bytes size = *rc::gen::inRange<Bytes>(20, 1500) * kMiB;
  const Bytes budget = size * *rc::gen::inRange<Bytes>(10, 80) / 10;
  const SimulatedBuild build(budget, 16, SimulatedJobs(20, {size, *rc::gen::inRange(5, 400)}));
  RC_ASSERT(build.peak <= budget);
}

RC_GTEST_PROP(Forecast, JobsWithinTheDeclaredSizeNeverOverrun, ()) {
  SimulatedJobs jobs(40);
  for (auto& job : jobs) job = {*rc::gen::inRange<Bytes>(1, 101) * kMiB, *rc::gen::inRange(1, 100)};
  const Bytes budget = *rc::gen::inRange<Bytes>(100, 900) * kMiB;
  RC_ASSERT(SimulatedBuild(budget, 16, jobs, 100 * kMiB).peak <= budget);
}

TEST(Forecast, FillsTheBudgetOnceItKnowsTheJobs) {
  const SimulatedBuild build(kGiB, 16, SimulatedJobs(41, {200 * kMiB, 100}));
  EXPECT_EQ(build.most_jobs, 4);
  EXPECT_LT(build.ticks, 1150);  // One alone, and ten rounds of four.
}

TEST(Forecast, SmallJobsDoNotOpenTheGateForLargeOnes) {
  SimulatedJobs jobs(50, {kMiB, 40});
  jobs.insert(jobs.end(), 12, {300 * kMiB, 200});
  const SimulatedBuild build(kGiB, 8, jobs);
  EXPECT_EQ(build.most_jobs, 8);
  EXPECT_LE(build.peak, kGiB);
}

TEST(Forecast, AnAmpleBudgetHoldsNothingBack) {
  EXPECT_EQ(SimulatedBuild(64 * kGiB, 16, SimulatedJobs(16, {kGiB, 100})).ticks, 101);
}

TEST(Forecast, AJobOverTheBudgetRunsAlone) {
  EXPECT_EQ(SimulatedBuild(kGiB, 8, SimulatedJobs(4, {3 * kGiB, 50})).most_jobs, 1);
}

TEST(Forecast, AFirstJobThatStopsGrowingIsJoinedBeforeItEnds) {
  MemoryForecast forecast(kGiB, {});
  const std::vector<JobSample> job{{7, 100 * kMiB, 100 * kMiB, Seconds(1)}};
  forecast.observe(Instant(Seconds(1)), job, 1);
  EXPECT_EQ(forecast.room_for_jobs(100 * kMiB), 0);
  forecast.observe(Instant(Seconds(2)), job, 1);
  EXPECT_EQ(forecast.room_for_jobs(100 * kMiB), 1);
  EXPECT_EQ(forecast.room_for_jobs(950 * kMiB), 0) << "memory outside the jobs counts too";
}

TEST(Forecast, AJobThatEndsBetweenTwoReadingsStillHasItsSlot) {
  MemoryForecast forecast(150 * kMiB, 100 * kMiB);
  const std::vector<JobSample> job{{7, 100 * kMiB, 100 * kMiB, Seconds(1)}};
  forecast.observe(Instant(Seconds(1)), job, 1);
  EXPECT_EQ(forecast.room_for_jobs(0), 0);
}

TEST(Pausing, SparesTheOldestJobUnlessItIsIdleAndThoseThatTokensHold) {
  MemoryForecast forecast(100 * kMiB, 60 * kMiB);
  const auto paused_at = [&](double seconds, double cpu_of_oldest) {
    const std::vector<JobSample> jobs{{1, kMiB, kMiB, Seconds(cpu_of_oldest), true},
                                      {2, kMiB, kMiB, {}, true},
                                      {3, kMiB, kMiB, {}, true}};
    forecast.observe(Instant(Seconds(seconds)), jobs, 3);
    return forecast.choose_jobs_to_pause(3 * kMiB);
  };
  EXPECT_THAT(paused_at(0, 0), testing::ElementsAre(2, 3));
  EXPECT_THAT(paused_at(3, 3), testing::ElementsAre(2, 3));
  EXPECT_THAT(paused_at(6, 3), testing::ElementsAre(3));
  forecast.observe(Instant(Seconds(7)), std::vector<JobSample>{{4, kGiB, kGiB}, {5, kGiB, kGiB}},
                   2);
  EXPECT_THAT(forecast.choose_jobs_to_pause(2 * kGiB), testing::IsEmpty());
}

}  // namespace
}  // namespace tidemark
