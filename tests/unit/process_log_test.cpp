#include "measure/tree/process_log.h"

#include <gmock/gmock.h>

namespace tidemark {
namespace {

using testing::Contains;
using testing::Field;

ProcessLog::Process& start(ProcessLog& log, pid_t pid, pid_t parent, std::string name, double cpu) {
  ProcessLog::Process& process = log.start(pid, parent, {});
  process.record.name = std::move(name);
  process.record.cpu_seconds = Seconds(cpu);
  return process;
}

TEST(ProcessLog, KeepsTheLeadersByEachMeasureAndTheirAncestors) {
  ProcessLog log(6);
  start(log, 1, 0, "make", 0);
  start(log, 2, 1, "sh", 0);
  start(log, 3, 2, "ld", 50);
  log.end(3, {});
  log.end(2, {});
  start(log, 4, 1, "hog", 0).share = {.peak = 900, .held = 800};
  log.end(4, {});
  for (pid_t pid = 10; pid < 5010; ++pid) {
    start(log, pid, 1, "cc", 1);
    log.end(pid, {});
  }
  TreeUsage used;
  log.finish(900, used);

  ASSERT_EQ(used.top_processes.size(), 6);
  for (const char* name : {"make", "sh", "ld", "hog"})
    EXPECT_THAT(used.top_processes, Contains(Field(&ProcessRecord::name, name)));
  EXPECT_THAT(used.programs[0], testing::FieldsAre("cc", 5000, Seconds(5000), 0, 0, testing::_));
}

TEST(ProcessLog, EndlessNamesFoldIntoOneRowAndStillAddUp) {
  ProcessLog log(0);
  for (pid_t pid = 1; pid <= 5000; ++pid) {
    start(log, pid, 0, "test" + std::to_string(pid), pid == 77 ? 1000 : 1);
    log.end(pid, {});
  }
  TreeUsage used;
  log.finish(0, used);
  EXPECT_LE(used.programs.size(), ProcessLog::kListedPrograms);
  EXPECT_EQ(used.programs[0].name, ProcessLog::kOtherPrograms);
  EXPECT_EQ(used.programs[1].name, "test77");
  Count processes = 0;
  for (const ProgramRecord& program : used.programs) processes += program.processes;
  EXPECT_EQ(processes, 5000);
}

TEST(ProcessLog, AShareOfAnEarlierPeakIsNoShare) {
  ProcessLog log(10);
  start(log, 1, 0, "cc", 1).share = {100, 100};
  start(log, 2, 0, "cc", 1).share = {200, 120};
  start(log, 3, 0, "cc", 1).share = {200, 80};
  TreeUsage used;
  log.finish(200, used);
  EXPECT_EQ(used.top_processes[0].peak_share_bytes, 0);
  EXPECT_EQ(used.programs[0].peak_share_bytes, 200);
}

TEST(ProcessLog, AReusedPidIsAnotherProcess) {
  ProcessLog log(10);
  start(log, 7, 0, "first", 1);
  start(log, 7, 0, "second", 1);
  TreeUsage used;
  log.finish(0, used);
  EXPECT_THAT(used.top_processes,
              testing::ElementsAre(Field(&ProcessRecord::id, 1), Field(&ProcessRecord::id, 2)));
}

}  // namespace
}  // namespace tidemark
