// Real trees get the right verdict, from either source.
#include <sched.h>

#include <filesystem>

#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;

double sum_of_rows(const Json& workers) {
  double sum = 0;
  for (const Json& row : workers["rows"]) sum += row["cpu_seconds"].get<double>();
  return sum;
}

// The time that a hypervisor has kept from this host's CPUs.
Seconds stolen_time() {
  const std::string stat = read_file("/proc/stat").value();
  return Seconds(std::stod(std::string(split(stat, " ").at(8))) /
                 static_cast<double>(sysconf(_SC_CLK_TCK)));
}

class Workers : public ShellTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    NEEDS(sysconf(_SC_NPROCESSORS_ONLN) >= 2, "two CPUs");
    if (shell("chrt --fifo 1 true").status == 0) priority_ = "chrt --fifo 1";
  }

  // The tree outranks the host's other work, which would otherwise rightly change its verdict.
  // Niceness is the second choice, since it holds only within one session or cgroup.
  Json workers_of(const std::string& command) const {
    const Json used = record_of(fmt::format("--source {} --interval 0.1 -- {} {}", GetParam(),
                                            priority_, command))["resources"];
    EXPECT_NEAR(sum_of_rows(used["workers"]), used["cpu_total_seconds"], 1e-4) << command;
    return used["workers"];
  }

  // No priority holds against a hypervisor. A run is tried again, and a host that has robbed every
  // try of its CPUs can show nothing.
  void expect_verdict(
      const std::string& command, const char* verdict,
      const std::function<void(const Json&)>& check = [](const Json&) {}) const {
    Json workers;
    bool always_robbed = true;
    const bool seen = eventually([&] {
      const Seconds before = stolen_time();
      workers = workers_of(command);
      always_robbed &= stolen_time() - before > Seconds(0.02);
      return workers["verdict"] == verdict;
    });
    if (!seen && always_robbed) GTEST_SKIP() << "the hypervisor keeps taking the CPUs away";
    ASSERT_TRUE(seen) << command << " is not " << verdict << ": " << workers;
    check(workers);
  }

  static std::string on_one_cpu() { return fmt::format("taskset -c {} ", sched_getcpu()); }

 private:
  const char* priority_ = "nice -n -20";
};

TEST_P(Workers, AHotThreadIsNamed) {
  expect_verdict("workload hot-thread 800", "saturated", [](const Json& workers) {
    const Json& hot = workers["busiest"].at(0);
    EXPECT_EQ(hot["name"], "shard-0");
    EXPECT_EQ(hot["program"], "workload");
    EXPECT_NE(hot["tid"], hot["pid"]);
    EXPECT_EQ(workers["command"], "perf record -t " + hot["tid"].dump());
    EXPECT_EQ(workers["rows"][0]["label"], "workload: shard");
  });
}

TEST_P(Workers, AHotProcessIsNamed) {
  expect_verdict("workload hot-process 800", "saturated", [](const Json& workers) {
    EXPECT_EQ(workers["busiest_process"]["pid"], workers["busiest"].at(0)["tid"]);
  });
}

TEST_P(Workers, SkewFarFromALimitIsUnevenOrLight) {
  expect_verdict("workload uneven-threads 500", "uneven");
  expect_verdict("workload light-threads 500", "light");
}

TEST_P(Workers, SleepersLeaveAPoolBalanced) {
  for (const char* command : {"workload even-threads 500", "workload even-processes 500"})
    expect_verdict(command, "balanced",
                   [](const Json& workers) { EXPECT_EQ(workers["count"], 3); });
}

TEST_P(Workers, OneThreadAtATimeIsSingleThreaded) {
  expect_verdict("workload one-thread 400", "single_threaded");
  expect_verdict("sh -c 'workload spin 300; workload spin 100'", "single_threaded");
}

TEST_P(Workers, SleepIsIdle) { expect_verdict("sleep 0.4", "idle"); }

TEST_P(Workers, ACrowdOnOneCpuIsStarved) {
  expect_verdict(
      on_one_cpu() + "chrt --other 0 workload crowd 600", "starved", [](const Json& workers) {
        EXPECT_EQ(workers["allocation"], Json({{"cpus", 1}, {"limited_by", "affinity"}}));
        EXPECT_GT(workers["wait_seconds"], workers["cpu_seconds"]);
      });
}

TEST_P(Workers, HighCpuSaysWhereTheTimeGoes) {
  expect_verdict(on_one_cpu() + "workload spin 300", "high_cpu", [](const Json& workers) {
    EXPECT_THAT(workers["headline"], HasSubstr("user code"));
  });
  expect_verdict(
      on_one_cpu() + "dd if=/dev/urandom of=/dev/null bs=1M count=200 status=none", "high_cpu",
      [](const Json& workers) { EXPECT_THAT(workers["headline"], HasSubstr("the kernel")); });
}

TEST_P(Workers, ShortLivedThreadsLoseNoTime) {
  const Json workers = workers_of("workload brief-threads");
  EXPECT_EQ(workers["rows"].back()["kind"], "short_lived");
  EXPECT_GT(workers["rows"].back()["cpu_seconds"], 0.4);
}

TEST_P(Workers, AQuotaBoundsTheAllocation) {
  const bool unified = std::filesystem::exists("/sys/fs/cgroup/cgroup.controllers");
  const std::string cgroup =
      fmt::format("/sys/fs/cgroup/{}tidemark-test-{}", unified ? "" : "cpu/", getpid());
  const Finished ran = shell(fmt::format(
      "mkdir {0} && echo 30000 >{0}/{1} || exit 77\n"
      "sh -c 'echo $$ >{0}/cgroup.procs; {2} --source {3} -- workload crowd 700'; rmdir {0}",
      cgroup, unified ? "cpu.max" : "cpu.cfs_quota_us", kAgentRun, GetParam()));
  if (ran.status == 77) std::filesystem::remove(cgroup);
  NEEDS(ran.status != 77, "the cpu controller");
  const Json workers = record()["resources"]["workers"];
  EXPECT_EQ(workers["allocation"], Json({{"cpus", 0.3}, {"limited_by", "quota"}}));
  EXPECT_EQ(workers["verdict"], "starved");
}

TEST_P(Workers, AttachingCountsOnlyWhatFollows) {
  Running job = start("workload spin 400; echo $$; exec workload one-thread 60000");
  const std::string pid = job.read_line();
  const Json used =
      Json::parse(shell(fmt::format("agent attach --json --source {} --for 1 {}", GetParam(), pid))
                      .out)["resources"];
  EXPECT_THAT(sum_of_rows(used["workers"]), DoubleNear(used["cpu_total_seconds"], 1e-4));
  EXPECT_EQ(used["workers"]["busiest"].at(0)["name"], "shard-0");
}

TEST_P(Workers, TheSummaryHasOneLineForIt) {
  EXPECT_THAT(
      shell(fmt::format("agent run --source {} -- workload hot-thread 300", GetParam())).err,
      testing::ContainsRegex("\n  workers   [a-z_]+ +[a-z0-9][^\n]+\n  memory"));
}

INSTANTIATE_TEST_SUITE_P(, Workers, testing::Values("ebpf", "proc"),
                         [](const auto& source) { return source.param; });

// This also runs in the guests, where times mean nothing beside the clock's.
class RecordOfThreads : public ShellTest {};

TEST_F(RecordOfThreads, ComesFromTheKernelAtEachExit) {
  NEEDS_ROOT();
  const Json workers =
      record_of("--source ebpf -- taskset -c 0 workload crowd 1500")["resources"]["workers"];
  const Json& pool = workers["rows"].at(0);
  EXPECT_EQ(pool["label"], "workload: shard");
  EXPECT_EQ(pool["threads"], 4);
  EXPECT_NE(pool["bars"][0]["tid"], pool["bars"][1]["tid"]);
  EXPECT_GT(workers["busiest"].at(0)["wait_seconds"], 0);
}

}  // namespace
}  // namespace tidemark::test
