// Trees with known answers, through both sources. These also run on the older kernels.
#include "support/shell.h"

namespace tidemark::test {
namespace {

struct KnownPeak {
  std::string workload;
  double memory;  // MiB, like the sum of RSS.
  double rss;
  int processes;
  int alive;  // At the peak. Each brings its own code and stack.
  bool can_be_sampled = true;
};

void PrintTo(const KnownPeak& known, std::ostream* out) { *out << known.workload; }

std::vector<KnownPeak> known_peaks() {
  return {{"hold 72", 72, 72, 1, 1},
          {"side-by-side", 120, 120, 7, 7},
          {"in-turn", 50, 50, 4, 2},
          {"threads", 100, 100, 1, 1},
          {"leader-exits", 40, 40, 1, 1},
          {"forked-workers", 120, 480, 6, 6},
          {"all-pages-copied", 128, 128, 4, 4},
          {"grandchildren", 66, 286, 7, 7},
          {"spawns", 70, 70, 41, 2},
          {"shared-segment", 48, 144, 4, 4},
          {"mapped-twice", 36, 72, 1, 1},
          {"parent-copies", 80, 120, 3, 3},
          {"mapped-twice-later", 76, 112, 1, 1},
          {"mapped-file", 12, 76, 1, 1},
          // Summed RSS peaks for an instant in these, or no process maps the memory.
          {"parent-lets-go", 90, 120, 2, 2, false},
          {"execs-with-long-arguments", 50, 120, 62, 3, false},
          {"unmapped-tmpfs-files", 44, 0, 1, 1, false}};
}

std::string name_of(std::string workload) {
  std::ranges::replace_if(workload, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return workload;
}

std::string name_of_peak(const testing::TestParamInfo<KnownPeak>& tested) {
  return name_of(tested.param.workload);
}

// With THP always on, a stack or a heap can be rounded up to a huge page.
double huge_page_slack() {
  return read_file("/sys/kernel/mm/transparent_hugepage/enabled")
                 .value_or("")
                 .starts_with("[always]")
             ? 2
             : 0;
}

class ExactPeak : public ShellTest, public testing::WithParamInterface<KnownPeak> {};

TEST_P(ExactPeak, IsFound) {
  NEEDS_ROOT();
  const KnownPeak& known = GetParam();
  const Json used = record_of("--source ebpf -- workload " + known.workload)["resources"];
  EXPECT_EQ(used["inexact_reasons"], Json::array());
  EXPECT_EQ(used["processes"], known.processes);
  const double slack = huge_page_slack() * (known.workload == "threads" ? 4 : 1);
  EXPECT_THAT(mib(used["max_memory_bytes"]),
              Between(known.memory - 0.5, known.memory + 0.5 + known.alive * 0.2 + slack));
  EXPECT_THAT(mib(used["max_rss_bytes"]),
              Between(known.rss - 0.5, known.rss + 0.5 + known.alive * 1.2 + slack));

  double shares = mib(used["max_memory_shared_bytes"]);
  for (const Json& process : used["top_processes"]) shares += mib(process["peak_share_bytes"]);
  EXPECT_NEAR(shares, mib(used["max_memory_bytes"]), 2.5 + slack);
}

INSTANTIATE_TEST_SUITE_P(Accuracy, ExactPeak, testing::ValuesIn(known_peaks()), name_of_peak);

class SampledPeak : public ExactPeak {};

TEST_P(SampledPeak, IsWithinATenthWhenHeldForTwoIntervals) {
  const KnownPeak& known = GetParam();
  const Json used = record_of("--source proc --interval 0.1 -- env HOLD_MS=300 workload " +
                              known.workload)["resources"];
  EXPECT_EQ(used["exact"], false);
  EXPECT_NEAR(mib(used["max_memory_bytes"]), known.memory, known.memory / 10);
  EXPECT_NEAR(mib(used["max_rss_bytes"]), known.rss, known.rss / 10);
}

std::vector<KnownPeak> sampled_peaks() {
  auto peaks = known_peaks();
  std::erase_if(peaks, [](const KnownPeak& known) { return !known.can_be_sampled; });
  return peaks;
}

INSTANTIATE_TEST_SUITE_P(Sampling, SampledPeak, testing::ValuesIn(sampled_peaks()), name_of_peak);

class KnownCpu : public ShellTest, public testing::WithParamInterface<std::string> {
 protected:
  // Reported over true.
  [[nodiscard]] double ratio(const std::string& options) const {
    const double truth = std::stod(shell(kAgentRun + options + " workload " + GetParam()).out);
    return record()["resources"]["cpu_total_seconds"].get<double>() / truth;
  }
};

// The tree cannot count its own exits, which emulation makes slow.
TEST_P(KnownCpu, IsExact) {
  NEEDS_ROOT();
  EXPECT_THAT(ratio("--source ebpf --"),
              Between(0.999, environment("GUEST").empty() ? 1.015 : 1.25));
}

TEST_P(KnownCpu, IsSampledWithinThreePercent) {
  EXPECT_THAT(ratio("--source proc --interval 0.1 -- env HOLD_MS=250"), Between(0.97, 1.03));
}

INSTANTIATE_TEST_SUITE_P(Accuracy, KnownCpu,
                         testing::Values("brief-children", "brief-threads", "orphans",
                                         "unwaited-children", "thread-execs"),
                         [](const auto& tested) { return name_of(tested.param); });

class Accuracy : public ShellTest {
 protected:
  void SetUp() override { NEEDS_ROOT(); }
};

// Before 6.2 each of them keeps its faults in a cache that fires no event.
TEST_F(Accuracy, CountsManySmallProcesses) {
  const Json used = record_of("-- workload at-once 400")["resources"];
  EXPECT_EQ(used["exact"], true);
  const double own_pages = 400 * 16 * 4096.0 / (1 << 20);
  EXPECT_THAT(mib(used["max_memory_bytes"]), Between(own_pages, own_pages * 1.6));
  EXPECT_GE(mib(used["max_rss_anon_bytes"]), own_pages);
}

TEST_F(Accuracy, NestedRunsCountInBoth) {
  const Json outer =
      record_of("-- agent run --json -o inner.json -- workload hold 90")["resources"];
  const Json inner = Json::parse(scratch.read("inner.json"))["resources"];
  EXPECT_THAT(mib(inner["max_memory_bytes"]), Between(90, 93));
  EXPECT_GT(outer["max_memory_bytes"], inner["max_memory_bytes"]);
  EXPECT_GT(outer["cpu_total_seconds"], inner["cpu_total_seconds"]);
}

TEST_F(Accuracy, FollowsACommandIntoAnotherPidNamespace) {
  const Json used = record_of("-- unshare -pf workload side-by-side")["resources"];
  EXPECT_EQ(used["processes"], 8);
  EXPECT_THAT(mib(used["max_memory_bytes"]), Between(120, 125));
}

TEST_F(Accuracy, NumbersProcessesAsItsOwnPidNamespaceDoes) {
  const auto run =
      shell("unshare -pf --mount-proc agent run --json -o record.json -- sh -c 'echo $$'");
  const Json used = record()["resources"];
  EXPECT_EQ(used["exact"], true);
  EXPECT_EQ(used["top_processes"][0]["pid"], std::stoi(run.out));
  EXPECT_EQ(used["top_processes"][0]["parent_pid"], 1);
}

}  // namespace
}  // namespace tidemark::test
