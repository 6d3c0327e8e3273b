#include "measure/proc/procfs.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "base/units.h"
#include "measure/proc/census.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

// Pids above the kernel's most, so that none has a real CPU clock.
constexpr pid_t kRoot = 5'000'001;
constexpr pid_t kChild = 5'000'002;

class FakeProc : public testing::Test {
 protected:
  void process(pid_t pid, pid_t parent, int ticks, int child_ticks = 0,
               const std::string& children = "", int start = 1) {
    scratch.write(fmt::format("{}/stat", pid),
                  fmt::format("{} (a) R (\nb) S {} 0 0 0 -1 64 1 2 3 4 {} 0 {} 0 20 0 1 0 {} 0\n",
                              pid, parent, ticks, child_ticks, start));
    scratch.write(fmt::format("{0}/task/{0}/children", pid), children);
  }
  void remove(pid_t pid) { std::filesystem::remove_all(scratch.path() / std::to_string(pid)); }
  double refreshed_cpu() {
    census.refresh({});
    return census.total().cpu().count();
  }

  test::Scratch scratch;
  Procfs procfs{scratch.path()};
  ProcessLog log{10};
  Census census{procfs, log};
};

TEST_F(FakeProc, StatSurvivesAnyName) {
  process(kRoot, 9, 250);
  const auto stat = procfs.stat(kRoot).value_or(ProcessStat{});
  EXPECT_EQ(stat.name, "a) R (\nb");
  EXPECT_EQ(stat.parent, 9);
  EXPECT_EQ(stat.own.user, Seconds(2.5));
  EXPECT_TRUE(stat.forked_without_exec);
  scratch.write("1/stat", "1 (cut) S 0");
  EXPECT_FALSE(procfs.stat(1));
  EXPECT_FALSE(procfs.stat(2));
}

TEST_F(FakeProc, MemoryComesFromAThreadWhenTheLeaderHasExited) {
  scratch.write("1/status", "Name:\tRssAnon: 5 kB\nState:\tZ\n");
  scratch.write("1/task/2/status", "Name:\tx\nRssAnon:\t  2048 kB\n");
  EXPECT_EQ(procfs.memory(1).value_or(ProcessMemory{}).anon, 2 * kMiB);
}

TEST_F(FakeProc, AWaitedChildCountsOnceAndInFull) {
  process(kRoot, 1, 100, 0, std::to_string(kChild));
  process(kChild, kRoot, 200);
  census.add(kRoot, {}, false);
  EXPECT_DOUBLE_EQ(refreshed_cpu(), 3);
  remove(kChild);  // The parent's figure for its children has not caught up yet.
  EXPECT_DOUBLE_EQ(refreshed_cpu(), 3);
  process(kRoot, 1, 100, 260);
  EXPECT_DOUBLE_EQ(refreshed_cpu(), 3.6);
  census.reaped(kRoot, {.user = Seconds(4)});
  EXPECT_DOUBLE_EQ(refreshed_cpu(), 4);
}

TEST_F(FakeProc, AStrangerThatTakesAMembersPidIsNotCounted) {
  process(kRoot, 1, 100);
  census.add(kRoot, {}, false);
  process(kRoot, 1, 9000, 0, "", 2);
  EXPECT_DOUBLE_EQ(refreshed_cpu(), 1);
  EXPECT_FALSE(census.has(kRoot));
}

TEST_F(FakeProc, AdoptionLeavesOutWhatWasUsedBefore) {
  process(kRoot, 1, 5000, 700);
  census.add(kRoot, {}, true);
  process(kRoot, 1, 5100, 750);
  EXPECT_DOUBLE_EQ(refreshed_cpu(), 1.5);
}

TEST_F(FakeProc, AForkThatCannotBeReadIsNeverCertain) {
  SampledSpace parent{.pid = 1, .memory = {.anon = 100 * kMiB}};
  SampledSpace child{
      .pid = 2, .memory = {.anon = 130 * kMiB}, .forked = true, .parent_size = 100 * kMiB};
  const std::array spaces{&parent, &child};
  EXPECT_THAT(MemoryEstimator(procfs).estimate(spaces, {}),
              testing::FieldsAre(130 * kMiB, 0, 130 * kMiB));

  for (const SampledSpace* space : spaces) {
    scratch.write(fmt::format("{}/status", space->pid),
                  fmt::format("\nRssAnon: {} kB", space->size() / kKiB));
    scratch.write(fmt::format("{}/smaps_rollup", space->pid),
                  "\nPss: 92160 kB\nPss_Anon: 92160 kB\nPss_Shmem: 0 kB");
  }
  EXPECT_THAT(MemoryEstimator(procfs).estimate(spaces, {}),
              testing::FieldsAre(180 * kMiB, 0, 180 * kMiB));
}

}  // namespace
}  // namespace tidemark
