// A span in the shapes that records and the API show.
#pragma once

#include "base/units.h"
#include "measure/verdict/span.h"

namespace tidemark {

inline constexpr std::size_t kMostPoolRows = 12;

// "Where the CPU went": rows that add up to the tree's CPU time.
std::vector<CpuRow> break_down(const Span& span);
// The verdict, the busiest threads, and those rows.
Workers describe_workers(const Span& span);

inline double in_percent(double part) { return rounded(100 * part, 100); }

}  // namespace tidemark
