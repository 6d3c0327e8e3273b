// The figures beyond the peaks, the series, and trees of great size.
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Record : public ShellTest {
 protected:
  void SetUp() override { NEEDS_ROOT(); }

  static double top_of(const Json& series, int column) {
    double top = 0;
    for (const Json& point : series) top = std::max(top, point[column].get<double>());
    return top;
  }
};

TEST_F(Record, ListsEachProcessWithItsParentCommandAndExit) {
  const Json used = record_of(
      R"(-- sh -c 'workload hold 24; sh -c "kill -9 \$\$" 2>&-; exit 3' 2>/dev/null)")["resources"];
  const Json& listed = used["top_processes"];
  ASSERT_EQ(listed.size(), 3);
  EXPECT_EQ(used["detail_complete"], true);
  EXPECT_EQ(listed[0]["exit_code"], 3);
  EXPECT_EQ(listed[1]["command"], "workload hold 24");
  EXPECT_EQ(listed[1]["parent_id"], listed[0]["id"]);
  EXPECT_EQ(listed[1]["parent_pid"], listed[0]["pid"]);
  EXPECT_THAT(mib(listed[1]["max_memory_bytes"]), Between(24, 27));
  EXPECT_EQ(listed[2]["signal"], 9);
  EXPECT_LT(listed[1]["start_seconds"], used["max_memory_at_seconds"]);
  EXPECT_LT(used["max_memory_at_seconds"], listed[1]["end_seconds"]);
  double cpu = 0;
  for (const Json& process : listed) cpu += process["cpu_seconds"].get<double>();
  EXPECT_NEAR(cpu, used["cpu_total_seconds"].get<double>(), 1e-5);
}

TEST_F(Record, PutsSharedPagesDownToTheProcessThatMadeThem) {
  const Json listed = record_of("-- workload forked-workers")["resources"]["top_processes"];
  EXPECT_THAT(mib(listed[0]["peak_share_bytes"]), Between(79, 83));
  for (int worker = 1; worker <= 5; ++worker)
    EXPECT_THAT(mib(listed[worker]["peak_share_bytes"]), Between(7.9, 9));
}

TEST_F(Record, SplitsThePeakOfRssByKind) {
  const Json file = record_of("-- workload mapped-file")["resources"];
  EXPECT_THAT(mib(file["max_rss_anon_bytes"]), Between(12, 15));
  EXPECT_THAT(mib(file["max_rss_file_bytes"]), Between(64, 66));
  EXPECT_THAT(mib(file["max_mapped_bytes"]), Between(64, 66));
  EXPECT_THAT(mib(file["suggested_memory_bytes"]), Between(83, 90));
  const Json segment = record_of("-- workload shared-segment")["resources"];
  EXPECT_THAT(mib(segment["max_rss_shmem_bytes"]), Between(143.5, 145));
  EXPECT_THAT(mib(segment["max_mapped_bytes"]), Between(0, 2));
  EXPECT_THAT(mib(segment["max_page_table_bytes"]), Between(0.25, 1));
}

TEST_F(Record, CountsThreadsFaultsSwitchesAndBytes) {
  EXPECT_EQ(record_of("-- workload brief-threads")["resources"]["threads"], 61);
  const Json used =
      record_of("-- sh -c 'head -c 8388608 /dev/zero | dd of=file bs=65536 conv=fsync 2>/dev/null'")
          ["resources"];
  EXPECT_THAT(mib(used["read_bytes"]), Between(16, 16.1));
  EXPECT_THAT(mib(used["written_bytes"]), Between(16, 16.1));
  EXPECT_THAT(mib(used["storage_written_bytes"]), Between(8, 9));
  EXPECT_GT(used["minor_faults"], 20);
  EXPECT_GT(used["voluntary_switches"], 2);
}

TEST_F(Record, SeriesReachesThePeakOfABriefSpike) {
  const Json used = record_of(
      "--interval 0.1 --history 4 -- sh -c 'sleep 0.45; workload hold 30; sleep 0.7'")["resources"];
  const Json& series = used["series"];
  ASSERT_THAT(series.size(), Between(3, 4));
  EXPECT_EQ(top_of(series, 2), used["max_rss_bytes"]);
  EXPECT_EQ(top_of(series, 3), used["max_memory_bytes"]);
  EXPECT_LT(mib(series.back()[3]), 10);
  EXPECT_EQ(record_of("--history 0 -- true")["resources"]["series"], Json::array());
}

using HostRecord = Record;

TEST_F(HostRecord, CountsTheWaitForACpu) {
  const Json used =
      record_of("-- taskset -c 0 sh -c 'workload spin 200 & workload spin 200; wait'")["resources"];
  EXPECT_GT(used["run_queue_wait_seconds"], 0.15);
  EXPECT_GT(used["involuntary_switches"], 10);
  EXPECT_GT(used["cpu_user_seconds"], used["cpu_system_seconds"]);
}

TEST_F(HostRecord, CountsAnIoUringThread) {
  NEEDS(shell("workload io-uring-thread").status == 0, "io_uring");
  EXPECT_EQ(record_of("-- workload io-uring-thread")["resources"]["threads"], 2);
}

TEST_F(HostRecord, SeriesShowsATaskThatNeverSwitches) {
  const Json series = record_of("--interval 0.2 -- workload spin 900")["resources"]["series"];
  EXPECT_GT(series[1][1], 10);
  EXPECT_LT(series[1][1], 125);
}

TEST_F(HostRecord, IsExactForTenThousandAtOnce) {
  const double cpu = std::stod(shell(kAgentRun + std::string("-- workload at-once 10000")).out);
  const Json used = record()["resources"];
  EXPECT_EQ(used["exact"], true);
  EXPECT_EQ(used["processes"], 10000);
  EXPECT_THAT(mib(used["max_memory_bytes"]), Between(625, 1000));
  EXPECT_GE(used["cpu_total_seconds"], cpu);
}

TEST_F(HostRecord, IsExactAndSmallForAHundredThousandInSequence) {
  const auto run =
      shell(kAgentRun +
            std::string("-- sh -c 'workload in-sequence 99998; grep VmHWM /proc/$PPID/status; :'"));
  const Json used = record()["resources"];
  EXPECT_EQ(used["exact"], true);
  EXPECT_EQ(used["processes"], 100000);
  EXPECT_EQ(used["top_processes"].size(), 100);
  EXPECT_GE(used["cpu_total_seconds"], std::stod(run.out));
  EXPECT_LT(mib(used["max_memory_bytes"]), 2);
#ifndef TIDEMARK_SANITIZED
  EXPECT_LT(std::stoi(run.out.substr(run.out.find(':') + 1)), 16 * 1024);
#endif
}

TEST_F(HostRecord, SaysSoPastItsCapacity) {
  const Json run = record_of("-- workload at-once 16500");
  EXPECT_EQ(run["exit_code"], 0);
  EXPECT_THAT(run["resources"]["inexact_reasons"].get<std::vector<std::string>>(),
              ElementsAre(HasSubstr("more than 16384 processes")));
}

// With the agent stopped nothing empties the ring buffer.
TEST_F(HostRecord, LosesOnlyDetailWhenEventsOverflow) {
  const Json used = record_of(
      "-- sh -c 'kill -STOP $PPID; workload in-sequence 12000; kill -CONT $PPID'")["resources"];
  EXPECT_EQ(used["exact"], true);
  EXPECT_EQ(used["processes"], 12001);
  EXPECT_EQ(used["detail_complete"], false);
}

}  // namespace
}  // namespace tidemark::test
