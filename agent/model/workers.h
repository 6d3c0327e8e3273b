// How a run's threads shared the CPU, in the shapes of docs/workers.md.
#pragma once

#include "base/json_fields.h"
#include "tidemark/types.h"

namespace tidemark {

enum class Level : std::uint8_t { asleep, below, even, above, hot };
JSON_ENUM(Level, asleep, below, even, above, hot)

struct CpuAllocation {
  double cpus = 1;
  std::string limited_by = "affinity";  // Or "quota" or "grant".
};
JSON_FIELDS(CpuAllocation, cpus, limited_by)

// One of the busiest threads.
struct Worker {
  int tid = 0;
  int pid = 0;
  std::string name;
  std::string program;
  Seconds cpu_seconds{};
  Seconds user_seconds{};
  Seconds system_seconds{};
  std::optional<Seconds> wait_seconds;
  double percent = 0;
  std::optional<double> ratio;
  Level level = Level::even;
  std::string note;
  ExtraFields extra;
};
JSON_FIELDS(Worker, tid, pid, name, program, cpu_seconds, user_seconds, system_seconds,
            wait_seconds, percent, ratio, level, note, extra)

struct WorkerRange {
  Count count = 0;
  double min_percent = 0;
  double max_percent = 0;
};
JSON_FIELDS(WorkerRange, count, min_percent, max_percent)

struct BusiestProcess {
  int pid = 0;
  std::string program;
  double percent = 0;
  double ratio = 0;
};
JSON_FIELDS(BusiestProcess, pid, program, percent, ratio)

struct CpuBar {
  int tid = 0;
  Seconds cpu_seconds{};
  Level level = Level::even;
};
JSON_FIELDS(CpuBar, tid, cpu_seconds, level)

struct HottestThread {
  int tid = 0;
  double ratio = 0;
  Seconds extra_seconds{};
};
JSON_FIELDS(HottestThread, tid, ratio, extra_seconds)

// A row of "Where the CPU went".
struct CpuRow {
  std::string kind;  // "workers", "other" or "short_lived".
  std::string label;
  Count threads = 0;
  Seconds cpu_seconds{};
  double share_percent = 0;
  double allocation_percent = 0;
  std::optional<Seconds> even_seconds;
  std::vector<CpuBar> bars;
  std::optional<HottestThread> hottest;
  bool skewed = false;
  std::string note;
  ExtraFields extra;
};
JSON_FIELDS(CpuRow, kind, label, threads, cpu_seconds, share_percent, allocation_percent,
            even_seconds, bars, hottest, skewed, note, extra)

struct Workers {
  std::string verdict;
  std::string severity;
  std::string headline;
  std::vector<std::string> detail;
  std::optional<std::string> advice;
  std::optional<std::string> command;
  Seconds span_seconds{};
  CpuAllocation allocation;
  double allocation_percent = 0;
  Seconds cpu_seconds{};
  Seconds user_seconds{};
  Seconds system_seconds{};
  std::optional<Seconds> wait_seconds;
  Count count = 0;
  Count helpers = 0;
  std::vector<Worker> busiest;
  std::optional<WorkerRange> rest;
  std::optional<BusiestProcess> busiest_process;
  std::vector<CpuRow> rows;
  ExtraFields extra;
};
JSON_FIELDS(Workers, verdict, severity, headline, detail, advice, command, span_seconds, allocation,
            allocation_percent, cpu_seconds, user_seconds, system_seconds, wait_seconds, count,
            helpers, busiest, rest, busiest_process, rows, extra)

}  // namespace tidemark
