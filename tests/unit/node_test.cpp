#include "measure/node_load.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include "support/scratch.h"

namespace tidemark {
namespace {

Instant at(double seconds) { return Instant(Seconds(seconds)); }

class FakeNode : public testing::Test {
 protected:
  void host(int busy_ticks) {
    scratch.write("proc/stat", fmt::format("cpu  {} 0 0 9000 500 0 0 0 0 0\n"
                                           "cpu0 0\ncpu1 0\ncpu2 0\ncpu3 0\nintr 5\n",
                                           busy_ticks));
    scratch.write("proc/meminfo", "MemTotal: 1000 kB\nMemFree: 1 kB\nMemAvailable: 750 kB\n");
    scratch.write("proc/self/cgroup", "1:cpu:/old\n0::/slice/daemon\n");
  }
  void cgroup(const std::string& file, const std::string& text) {
    scratch.write("sys/fs/cgroup/" + file, text + '\n');
  }
  Node node() { return {{"box", {1}, Seconds(5), 2, scratch.path()}, at(0)}; }

  test::Scratch scratch;
};

// As in a container: its own cgroup is mounted at the top, and its path is the host's.
TEST_F(FakeNode, KeepsWithinTheLimitsOfCgroupsVersion1) {
  host(100);
  scratch.write("proc/self/cgroup", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
  cgroup("memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(read_node_counters(scratch.path()).memory.total, 1024000);
  cgroup("memory/memory.limit_in_bytes", "4096");
  cgroup("memory/memory.usage_in_bytes", "3000");
  cgroup("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 1000");
  cgroup("cpu/cpu.cfs_quota_us", "150000");
  cgroup("cpu/cpu.cfs_period_us", "100000");
  const NodeCounters counters = read_node_counters(scratch.path());
  EXPECT_EQ(counters.memory.total, 4096);
  EXPECT_EQ(counters.memory.used, 2000);
  EXPECT_EQ(counters.cpu.count, 1.5);
  cgroup("memory/memory.stat", "hierarchical_memory_limit 2048");
  EXPECT_EQ(read_node_counters(scratch.path()).memory.total, 2048);
}

TEST_F(FakeNode, DescribesTheHostWhenNothingLimitsIt) {
  host(100);
  cgroup("slice/memory.max", "max");
  cgroup("slice/daemon/memory.max", "99999999");
  cgroup("slice/cpu.max", "max 100000");
  cgroup("slice/cpuset.cpus.effective", "0-3");
  Node watched = node();
  host(300);
  const NodeSnapshot seen = watched.snapshot(at(2));
  EXPECT_EQ(to_json(seen.cpu), R"({"scope":"host","count":4,"percent":25})");
  EXPECT_EQ(to_json(seen.memory),
            R"({"scope":"host","total_bytes":1024000,"used_bytes":256000,"percent":25})");
}

TEST_F(FakeNode, HasOneUsableCpuIfItListsNone) {
  scratch.write("proc/stat", "all 1 2 3 4 5 6 7 8\n");
  EXPECT_EQ(usable_cpus(read_node_counters(scratch.path())), 1);
}

TEST_F(FakeNode, DescribesTheCgroupWithTheTightestLimit) {
  host(100);
  cgroup("slice/memory.max", "1000");
  cgroup("slice/memory.current", "700");
  cgroup("slice/memory.stat", "active_file 50\ninactive_file 200");
  cgroup("slice/daemon/memory.max", "2000");
  cgroup("slice/cpu.max", "200000 100000");
  cgroup("slice/daemon/cpu.max", "50000 100000");
  cgroup("slice/daemon/cpu.stat", "usage_usec 1000000");
  Node watched = node();
  cgroup("slice/daemon/cpu.stat", "usage_usec 1400000");
  const NodeSnapshot seen = watched.snapshot(at(1));
  EXPECT_EQ(to_json(seen.cpu), R"({"scope":"cgroup","count":0.5,"percent":80})");
  EXPECT_EQ(to_json(seen.memory),
            R"({"scope":"cgroup","total_bytes":1000,"used_bytes":500,"percent":50})");
}

TEST_F(FakeNode, ACpusetIsALimitToo) {
  host(100);
  cgroup("cpuset.cpus.effective", "0-1,3");
  EXPECT_EQ(node().snapshot(at(1)).cpu.value().count, 3);
}

TEST_F(FakeNode, ANewLimitStartsANewRate) {
  host(100);
  Node watched = node();
  cgroup("cpu.max", "100000 100000");
  cgroup("cpu.stat", "usage_usec 9000000");
  EXPECT_EQ(watched.snapshot(at(1)).cpu.value().percent, std::nullopt);
}

TEST_F(FakeNode, WhatCannotBeReadIsNull) {
  const Json figures = parse_json(to_json(node().snapshot(at(1)))).value().flatten();
  for (const auto& [name, value] : figures.items())
    EXPECT_TRUE(value.is_null() || value.is_string()) << name;
}

TEST_F(FakeNode, HistoryKeepsTheNewestPoints) {
  host(0);
  Node watched = node();
  for (int second = 1; second <= 3; ++second) {
    host(40 * second * second);
    watched.record(at(second), std::chrono::system_clock::from_time_t(100 + second));
  }
  EXPECT_EQ(to_json(watched.history().points), "[[102.0,30.0,256000],[103.0,50.0,256000]]");
}

TEST(CpuRate, NeedsTwoReadingsFarEnoughApart) {
  CpuRate rate;
  EXPECT_EQ(rate.update(Seconds(1), at(0)), std::nullopt);
  EXPECT_EQ(rate.update(Seconds(2), at(2)), 50);
  EXPECT_EQ(rate.update(Seconds(2.01), at(2.001)), 50);
  EXPECT_EQ(rate.update(Seconds(0), at(4)), std::nullopt);
}

}  // namespace
}  // namespace tidemark
