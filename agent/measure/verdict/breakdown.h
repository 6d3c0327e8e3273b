// "Where the CPU went": rows that add up to the tree's CPU time.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "measure/verdict/crew.h"
#include "measure/verdict/span.h"

namespace tidemark {

struct CpuRow {
  struct Bar {
    int tid;
    Seconds run;
    Level level;
  };
  struct Hottest {
    int tid;
    double ratio;
    Seconds extra;
  };

  std::string_view kind;  // "workers", "other" or "short_lived".
  std::string label;
  Count threads = 0;
  Seconds run{};
  std::optional<Seconds> even;
  std::vector<Bar> bars;
  std::optional<Hottest> hottest;
  bool skewed = false;
  std::string note;
};

inline constexpr std::size_t kMostPoolRows = 12;
inline constexpr std::size_t kMostBars = 32;

std::vector<CpuRow> break_down(const Span& span);

}  // namespace tidemark
