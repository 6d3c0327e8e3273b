#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/json.h"
#include "measure/proc/node_counters.h"
#include "measure/tree/thread_log.h"
#include "measure/verdict/breakdown.h"
#include "measure/verdict/crew.h"
#include "support/scratch.h"
#include "unit/thread_readings.h"

namespace tidemark::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

Workers judged(const ThreadReading& reading) { return describe_workers(span_between({}, reading)); }
Workers judged(const std::vector<double>& cores, double cpus = 16) {
  return judged(reading_of(cores, cpus));
}
std::string verdict_of(const std::vector<double>& cores, double cpus = 16) {
  return judged(cores, cpus).verdict;
}
std::string body_of(const Workers& workers) { return join(workers.detail); }

TEST(Verdicts, SkewIsAgainstTheOtherWorkers) {
  EXPECT_EQ(verdict_of({1.0, 0.2}), "saturated");
  EXPECT_EQ(verdict_of({1.0, 0.4, 0.4, 0.4}), "saturated");
  EXPECT_EQ(verdict_of({0.97, 0.14, 0.12, 0.13}), "saturated");
  EXPECT_EQ(verdict_of({0.21, 0.17, 0.16, 0.18}), "balanced");
  EXPECT_EQ(judged({1.0, 0.2}).busiest[0].ratio, 5);
  EXPECT_EQ(judged({1.0, 0.2}).rows[0].hottest.value().ratio, 5);
}

TEST(Verdicts, ThresholdsAreInclusive) {
  EXPECT_EQ(verdict_of({0.9, 0.45}), "saturated");
  EXPECT_EQ(verdict_of({0.9, 0.46}), "balanced");
  EXPECT_EQ(verdict_of({0.89, 0.2}), "uneven");
  EXPECT_EQ(verdict_of({0.5, 0.25}), "uneven");
  EXPECT_EQ(verdict_of({0.49, 0.2}), "light");
  EXPECT_EQ(verdict_of({0.75, 0.75}, 2), "high_cpu");
  EXPECT_EQ(verdict_of({0.74, 0.75}, 2), "balanced");
  EXPECT_EQ(verdict_of({0.95, 0.92, 0.9}), "all_busy");
  EXPECT_EQ(verdict_of({0.03, 0.01}), "idle");
}

TEST(Verdicts, OnlySaturatedAndStarvedOutrankHighCpu) {
  EXPECT_EQ(verdict_of({1.0, 0.5}, 2), "saturated");
  EXPECT_EQ(verdict_of({0.95, 0.95}, 2), "high_cpu");
  EXPECT_EQ(verdict_of({0.45, 0.2, 0.2}, 1), "high_cpu");
  ThreadReading crowded = reading_of({0.5, 0.5, 0.5, 0.5}, 2);
  crowded.total.wait = crowded.total.run;
  EXPECT_EQ(judged(crowded).verdict, "starved");
  EXPECT_THAT(judged(crowded).advice.value(), HasSubstr("fewer threads"));
  crowded.limits.affinity = 16;
  EXPECT_THAT(judged(crowded).advice.value(), HasSubstr("Other work"));
}

TEST(Verdicts, UnevenWorkUnderHighCpuIsANoteThatTheHeadlineAllows) {
  for (const Workers& workers :
       {judged({0.85, 0.42}, 1.6), judged({0.85, 0.42, 0.42, 0.42}, 2.5)}) {
    EXPECT_EQ(workers.verdict, "high_cpu");
    EXPECT_THAT(workers.headline, Not(HasSubstr("even")));
    EXPECT_THAT(body_of(workers), HasSubstr("Work is uneven: thread shard-0 (100) of indexer"));
    EXPECT_EQ(workers.command, "perf record -t 100");
  }
}

TEST(Verdicts, HighCpuAdvisesOnWhatDominates) {
  ThreadReading reading = reading_of({0.9, 0.9}, 2);
  EXPECT_THAT(judged(reading).advice.value(), HasSubstr("own code"));
  reading.total.system = reading.total.run * 0.6;
  EXPECT_THAT(judged(reading).headline, HasSubstr("mostly in the kernel"));
  EXPECT_THAT(judged(reading).advice.value(), HasSubstr("system calls"));
  EXPECT_THAT(judged({1.0}, 1).advice.value(), HasSubstr("will not help one thread"));
}

TEST(Verdicts, ABriefRunGetsNoAdvice) {
  const Workers brief = judged(reading_of({0.8, 0.2}, 16, Seconds(0.079)));
  EXPECT_EQ(brief.verdict, "uneven");
  EXPECT_EQ(brief.advice, std::nullopt);
  EXPECT_EQ(brief.command, std::nullopt);
  EXPECT_EQ(judged(reading_of({0.8, 0.2}, 16, Seconds(0.5))).command, "perf record -t 100");
}

TEST(Verdicts, SleepingHelpersChangeNothing) {
  EXPECT_EQ(verdict_of({1.0}), "single_threaded");
  EXPECT_EQ(verdict_of({1.0, 0.001, 0, 0}), "single_threaded");
  ThreadReading unnamed = reading_of({1.0, 0.04, 0.01});
  for (ThreadRecord& thread : unnamed.threads) thread.name = thread.program;
  EXPECT_EQ(judged(unnamed).verdict, "single_threaded");
  ThreadReading runtime = reading_of({0.6, 0.6, 0.05, 0.04, 0.01, 0, 0, 0});
  for (std::size_t i = 2; i < runtime.threads.size(); ++i) runtime.threads[i].name = "GC Thread#1";
  EXPECT_EQ(judged(runtime).verdict, "balanced");
  EXPECT_EQ(judged(runtime).helpers, 6);
}

TEST(Verdicts, APoolsThreadThatGetsLittleWorkIsNoHelper) {
  for (const double other : {0.051, 0.049, 0.01}) {
    const Workers workers = judged({1.0, other});
    EXPECT_EQ(workers.verdict, "saturated") << other;
    EXPECT_EQ(workers.helpers, 0) << other;
  }
}

TEST(Verdicts, ManyThreadsThatEachDoALittleAreWorkers) {
  std::vector<double> fed(60, 0.04);
  fed[0] = 1;
  EXPECT_EQ(verdict_of(fed), "saturated");
}

TEST(Verdicts, ProgramsInTurnAreSingleThreaded) {
  ThreadReading script = reading_of({0.8, 0.2});
  script.threads[0].end = script.threads[1].start = script.at * 0.8;
  EXPECT_EQ(judged(script).verdict, "single_threaded");
  EXPECT_EQ(judged(script).rows[0].skewed, false);
}

TEST(Verdicts, ShortLivedThreadsAreWorkToo) {
  ThreadReading build = reading_of({0.06, 0.02});
  build.total.run += build.unlisted["cc1plus"] = build.at * 3;
  build.born += 500;
  EXPECT_EQ(judged(build).headline,
            "Balanced: short-lived threads, mostly cc1plus, use 300% of a core");
  EXPECT_EQ(judged(build).rows.back().threads, 500);
  build.limits.grant = 4;
  EXPECT_EQ(judged(build).headline,
            "High CPU: it uses 77% of its grant of 4 CPUs, mostly in user code");
}

TEST(Verdicts, ALoneWorkerCanHoldUpWhatItFeeds) {
  ThreadReading feeder = reading_of({0.95});
  feeder.total.run += feeder.at * 0.4;
  EXPECT_EQ(judged(feeder).verdict, "saturated");
}

// Two processes of 62 workers, with one worker at 100% and the rest of its process at `own`.
Workers two_processes(double own, double other) {
  std::vector<double> cores(124, other);
  std::fill_n(cores.begin(), 62, own);
  cores[3] = 1;
  ThreadReading reading = reading_of(cores, 128);
  for (std::size_t i = 62; i < cores.size(); ++i) reading.threads[i].pid = 162;
  return judged(reading);
}

TEST(Verdicts, AProcessIsNamedOnlyWhenItStandsOut) {
  for (const Workers& even : {two_processes(0.2, 0.2), two_processes(0.2, 0.22)}) {
    EXPECT_EQ(even.busiest_process, std::nullopt);
    EXPECT_THAT(body_of(even), HasSubstr("about evenly, so the skew is between threads"));
  }
  EXPECT_THAT(body_of(two_processes(0.4, 0.2)), HasSubstr("Its process, 100, is the busiest"));
  EXPECT_THAT(body_of(two_processes(0.2, 0.4)), HasSubstr("is another, indexer (162)"));
}

TEST(Verdicts, EvenIsABandOnBothSides) {
  EXPECT_EQ(against_the_others(1.25), "about as much as the others");
  EXPECT_EQ(against_the_others(0.8), "about as much as the others");
  EXPECT_EQ(against_the_others(1.26), "1.3× the others");
  EXPECT_EQ(against_the_others(1.99), "1.9× the others");
  EXPECT_EQ(against_the_others(0.79), "0.7× the others");
  EXPECT_EQ(against_the_others(0.02), "under 0.1× the others");
  EXPECT_EQ(judged({0.75, 0.15, 0.15, 0.15}).busiest[1].note, "0.4× the others");
  EXPECT_THAT(judged({0.4, 0.4, 0.4, 0.4, 0.4, 0.1}).headline, Not(HasSubstr("even")));
}

TEST(Verdicts, EachRowNamesItsOwnHottestInFewWords) {
  ThreadReading reading = reading_of({0.2, 0.02, 0.02, 0.02, 0.03, 0.03, 0.15, 0.03});
  for (std::size_t i = 4; i < 8; ++i) reading.threads[i].name = "merge/" + std::to_string(i);
  const auto rows = judged(reading).rows;
  EXPECT_EQ(rows[0].note, "10.0× the others, hottest 100");
  EXPECT_EQ(rows[1].label, "indexer: merge");
  EXPECT_EQ(rows[1].note, "5.0× the others, hottest 106");
  EXPECT_EQ(rows[1].hottest.value().extra_seconds, Seconds(12));
  EXPECT_EQ(rows[1].bars[1].level, Level::below);
}

TEST(Verdicts, TheNextFourShowOnlyUnderSkew) {
  const Workers skewed = judged({1, 0.3, 0.3, 0.3, 0.3, 0.2, 0.1});
  EXPECT_EQ(skewed.busiest.size(), 5);
  EXPECT_THAT(skewed.rest.value(), testing::FieldsAre(2, 10, 20));
  EXPECT_EQ(judged({0.3, 0.3, 0.3}).busiest.size(), 1);
}

TEST(Verdicts, ARowUnderOnePercentIsNeverFlagged) {
  ThreadReading reading = reading_of({0.8, 0.8, 0.01, 0.001});
  reading.threads[2].name = reading.threads[3].name = "log";
  const CpuRow row = judged(reading).rows[1];
  EXPECT_EQ(row.hottest.value().ratio, 10);
  EXPECT_EQ(row.skewed, false);
  EXPECT_EQ(row.bars[0].level, Level::above);
}

TEST(Verdicts, AnEmptyReadingIsIdleWithUnknownWaits) {
  EXPECT_EQ(judged(ThreadReading()).verdict, "idle");
  EXPECT_EQ(judged(ThreadReading()).wait_seconds, std::nullopt);
}

RC_GTEST_PROP(VerdictsOfAnyCrew, RowsAddUpAndStayFew,
              (const std::vector<std::uint8_t>& loads, std::uint8_t brief)) {
  std::vector<double> cores;
  for (const int copy : {1, 2, 3})
    for (const std::uint8_t load : loads) cores.push_back(load / 255.0 / copy);
  ThreadReading reading = reading_of(cores);
  for (ThreadRecord& thread : reading.threads)
    thread.program = std::string(1 + thread.tid * thread.tid % 61, 'p').substr(0, 15);
  reading.total.run += Seconds(brief);
  const Workers workers = judged(reading);
  double sum = 0;
  for (const CpuRow& row : workers.rows) sum += row.cpu_seconds.count();
  RC_ASSERT(std::abs(sum - reading.total.run.count()) < 1e-4);
  RC_ASSERT(workers.rows.size() <= kMostPoolRows + 2);
  RC_ASSERT(to_json(workers).size() < 32U * 1024);
}

ThreadLog::Thread thread_under(__u64 cpus, double start, double run) {
  return {{.program = "cc", .start = Seconds(start), .used = {Seconds(run)}}, {cpus}};
}

TEST(ThreadLogs, KeepTheLongLivedAmongAnyNumberOfOthers) {
  ThreadLog log;
  log.end(thread_under(1, 0, 200), Seconds(200));
  for (int i = 0; i < 50'000; ++i)
    log.end(thread_under(1, 200 + i / 100.0, 0.01), Seconds(200.01 + i / 100.0));
  const ThreadReading reading = log.read({});
  EXPECT_LT(reading.threads.size(), 20);
  EXPECT_THAT(reading.threads, Contains(testing::Field(&ThreadRecord::end, Seconds(200))));
  EXPECT_NEAR(reading.unlisted.at("cc").count(), 500, 0.2);
}

TEST(ThreadLogs, TheAffinityIsThatOfTheWork) {
  if (sysconf(_SC_NPROCESSORS_ONLN) < 2) GTEST_SKIP() << "needs two CPUs";
  const auto cpus = [](std::vector<ThreadLog::Thread> threads) {
    return ThreadLog().read(std::move(threads)).limits.affinity;
  };
  EXPECT_EQ(cpus({thread_under(3, 0, 0.01), thread_under(1, 0, 5)}), 1);
  EXPECT_EQ(cpus({thread_under(2, 0, 0.01), thread_under(1, 0, 5)}), 2);
  EXPECT_EQ(cpus({thread_under(3, 0, 1), thread_under(1, 0, 5)}), 2);
}

TEST(CpuQuotas, AreTheTightestAboveAProcessInEitherVersion) {
  const Scratch host;
  host.write("sys/fs/cgroup/a/cpu.max", "150000 100000\n");
  host.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  host.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  host.write("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "25000\n");
  host.write("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(cpu_quota("0::/a/b\n", host.path()), 1.5);
  EXPECT_EQ(cpu_quota("3:cpuset:/\n2:cpu,cpuacct:/a\n0::/\n", host.path()), 0.5);
  EXPECT_EQ(cpu_quota("0::/\n", host.path()), std::nullopt);
}

}  // namespace
}  // namespace tidemark::test
