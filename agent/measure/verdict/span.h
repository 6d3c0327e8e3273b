// What a tree's threads did between two readings.
#pragma once

#include <string>
#include <vector>

#include "model/usage.h"

namespace tidemark {

struct Span {
  Seconds length{};
  CpuTimes total;
  bool counts_waits = true;
  CpuAllocation allocation;
  // The long-lived, busiest first, each with the part of its life and use that is in the span.
  std::vector<ThreadRecord> threads;
  Count short_lived = 0;
  std::string mostly;  // The program that used most of the short-lived threads' time, if one did.

  // The tree's CPU time, less that of the long-lived threads.
  [[nodiscard]] Seconds short_lived_run() const;
  [[nodiscard]] double cores(Seconds time) const { return part_of(time, length); }
  [[nodiscard]] double of_allocation(Seconds time) const { return cores(time) / allocation.cpus; }
};

// Only the two ends matter. An empty `from` is the start of the run.
Span span_between(const ThreadReading& from, const ThreadReading& to);

}  // namespace tidemark
