#include "ui/text/report.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/units.h"
#include "measure/verdict/breakdown.h"
#include "tidemark/trace.h"
#include "unit/thread_readings.h"

namespace tidemark {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

RunRecord build() {
  const Moment start(1798776000s + 123ms);
  Resources used{.source = "ebpf",
                 .exact = true,
                 .cpu_user_seconds = 15s,
                 .cpu_system_seconds = 5s,
                 .cpu_total_seconds = 20s,
                 .max_memory_bytes = 280 * kMiB,
                 .max_memory_at_seconds = 8s,
                 .max_rss_bytes = 1800 * kMiB,
                 .suggested_memory_bytes = 320 * kMiB,
                 .processes = 5,
                 .storage_written_bytes = 3 * kMiB,
                 .detail_complete = true};
  used.series = {{start + 4s, 100, kMiB, kMiB},
                 {start + 8s, 200, 1800 * kMiB, 280 * kMiB},
                 {start + 12.5s, 0, kMiB, 160 * kMiB}};
  used.programs = {
      {"cc1plus", 3, 18s, 0, 200 * kMiB}, {"ld", 1, 2s, 0, 80 * kMiB}, {"make", 1, 1ms, 0, 0}};
  used.top_processes = {{.id = 1, .pid = 10, .command = "make", .end_seconds = 12s, .exit_code = 0},
                        {.id = 2,
                         .parent_id = 1,
                         .pid = 11,
                         .command = "cc1plus \x1b[2J",
                         .start_seconds = 1s,
                         .end_seconds = 9s,
                         .exit_code = 1,
                         .cpu_seconds = 8s,
                         .max_memory_bytes = 210 * kMiB,
                         .peak_share_bytes = 200 * kMiB},
                        {.id = 3, .parent_id = 1, .pid = 12, .name = "ld", .start_seconds = 2s}};
  used.workers = describe_workers(
      span_between({}, {.at = 12.5s, .total = {20s, 5s}, .born = 5, .limits = {.affinity = 2}}));
  RunRecord record{.command = {"make", "-j2"},
                   .outcome = Outcome::success,
                   .exit_code = 0,
                   .started_at = start,
                   .resources = used};
  record.end_after(12.5s);
  return record;
}

TEST(Summary, FitsOnAFewLines) {
  EXPECT_EQ(format_summary(build(), {}), R"(make -j2  exit 0  eBPF, exact
  wall      12.5 s
  CPU       20.0 s     1.60 cores; 25% in the kernel; 5 processes
  workers   high_cpu   it uses 80% of its 2 CPUs, mostly in user code
  memory    280 MiB    peak at 8.00 s; RSS sums to 1.76 GiB
  request   320 MiB
  over time ▅█▁ CPU
            ▁█▅ memory
  most CPU  cc1plus 18.0 s (×3), ld 2.00 s
  at peak   cc1plus 200 MiB, ld 80.0 MiB
)");
}

TEST(Summary, WidensItsColumnForALongVerdict) {
  RunRecord record = build();
  record.resources.value().workers = describe_workers(span_between({}, test::reading_of({1.0})));
  EXPECT_THAT(format_summary(record, {}), testing::HasSubstr(R"(
  CPU       20.0 s          1.60 cores; 25% in the kernel; 5 processes
  workers   single_threaded thread shard-0 (100) of indexer uses 100% of a core
  memory    280 MiB         peak at 8.00 s)"));
}

TEST(Summary, NamesTheLimitAndWhatIsMapped) {
  RunRecord record = build();
  record.signal = 9;
  record.limit = Limit::max_memory;
  record.resources.value().max_mapped_bytes = kGiB;
  EXPECT_THAT(format_summary(record, {}),
              testing::AllOf(testing::HasSubstr("ended by --max-memory (killed by SIGKILL)"),
                             testing::HasSubstr("1.00 GiB more mapped")));
}

TEST(ProcessTree, DrawsBranchesAndKeepsCommandsText) {
  EXPECT_EQ(format_process_tree(build().resources.value(), {}),
            R"(    PID      START        CPU  OWN PEAK   AT PEAK  COMMAND
     10    0.00 ms    0.00 ms       0 B         -  make
     11     1.00 s     8.00 s   210 MiB   200 MiB  ├ cc1plus ?[2J  exit 1
     12     2.00 s    0.00 ms       0 B         -  └ ld  running
and 2 smaller processes; --keep lists more
)");
}

TEST(JsonRecord, HasTheDocumentedShapeAndNullForTheUnknown) {
  const json record = json::parse(to_json(build()));
  EXPECT_EQ(record["started_at"], "2027-01-01T04:00:00.123000+00:00");
  EXPECT_EQ(record["finished_at"], "2027-01-01T04:00:12.623000+00:00");
  EXPECT_EQ(record["outcome"], "success");
  EXPECT_EQ(record["resources"]["cpu_total_seconds"], 20);
  EXPECT_EQ(record["resources"]["series"][1], json({1798776008.123, 200, 1800 * kMiB, 280 * kMiB}));
  EXPECT_EQ(record["resources"]["threads"], nullptr);
  EXPECT_EQ(record["resources"]["max_rss_anon_bytes"], nullptr);
}

TEST(Snakemake, HasItsColumns) {
  EXPECT_EQ(format_snakemake(build()),
            "s\th:m:s\tmax_rss\tmax_vms\tmax_uss\tmax_pss\tio_in\tio_out\tmean_load\tcpu_time\n"
            "12.5000\t0:00:12\t1800.00\tNA\tNA\t280.00\tNA\t3.00\t160.00\t20.00\n");
}

TEST(Trace, HasASliceForEachProcessAndCounters) {
  std::string text;
  format_trace(build(), [&](std::string_view piece) { text += piece; });
  std::map<std::string, std::vector<json>> by_phase;
  const json trace = json::parse(text);
  for (const json& event : trace["traceEvents"]) by_phase[event["ph"]].push_back(event);
  ASSERT_EQ(by_phase["X"].size(), 3);
  EXPECT_EQ(by_phase["X"][1]["dur"], 8'000'000);
  EXPECT_EQ(by_phase["X"][2]["dur"], 10'500'000);
  EXPECT_EQ(by_phase["C"][4]["args"]["MiB"], 280);
}

TEST(TimeFormat, ShowsHoursAndMarksTheUnknown) {
  RunRecord record = build();
  EXPECT_EQ(format_time("%E %e %P %{max_memory_bytes} %{threads}", record, {.ru_utime = {25, 0}}),
            "0:12.50 12.50 200% 293601280 ?\n");
  record.duration = 3723s;
  EXPECT_EQ(format_time("%E", record, {}), "1:02:03\n");
}

}  // namespace
}  // namespace tidemark
