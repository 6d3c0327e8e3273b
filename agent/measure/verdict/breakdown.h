// A span in the shapes that records and the API show.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "measure/verdict/span.h"
#include "measure/verdict/verdict.h"

namespace tidemark {

// A verdict in words. They hold names that the job chose.
struct Finding {
  Verdict verdict = Verdict::balanced;
  std::string gist;                 // To follow the verdict's name.
  std::vector<std::string> detail;  // Sentences.
  std::string advice;               // This and the command may be empty.
  std::string command;

  [[nodiscard]] std::string headline() const;
};

Finding diagnose(const Span& span, const Crew& crew);

inline constexpr std::size_t kMostPoolRows = 12;
inline constexpr std::size_t kMostBars = 32;

// "Where the CPU went": rows that add up to the tree's CPU time.
std::vector<CpuRow> break_down(const Span& span);
// The verdict, the busiest threads, and those rows.
Workers describe_workers(const Span& span);

inline double in_percent(double part) { return rounded(100 * part, 100); }

}  // namespace tidemark
