#include "measure/verdict/breakdown.h"

#include <fmt/core.h>

#include <functional>
#include <map>

namespace tidemark {
namespace {

constexpr double kLeastShareToFlag = 0.01;
// Less than this is left by rounding.
constexpr Seconds kShortestRow{1e-6};

// Of too many threads, evenly spaced ranks keep the shape.
std::vector<CpuRow::Bar> bars_of(const std::vector<ThreadRecord>& threads, const Crew& crew,
                                 Level highest) {
  std::vector<CpuRow::Bar> bars;
  const std::size_t count = std::min(threads.size(), kMostBars);
  for (std::size_t i = 0; i < count; ++i) {
    const ThreadRecord& thread = threads[i == 0 ? 0 : i * (threads.size() - 1) / (count - 1)];
    bars.push_back({thread.tid, thread.used.run, std::min(crew.level(thread), highest)});
  }
  return bars;
}

CpuRow pool_row(std::string label, const std::vector<ThreadRecord>& threads, Seconds tree_run) {
  const Crew crew(threads);
  CpuRow row{.kind = "workers",
             .label = std::move(label),
             .threads = threads.size(),
             .even = crew.used().run / static_cast<double>(crew.workers().size())};
  for (const ThreadRecord& thread : threads) row.run += thread.used.run;
  const bool matters = part_of(row.run, tree_run) >= kLeastShareToFlag;
  row.bars = bars_of(threads, crew, matters ? Level::hot : Level::above);
  row.skewed = matters && crew.is_skewed();

  const ThreadRecord& busiest = crew.busiest();
  const auto ratio = crew.ratio(busiest);
  if (!ratio) return row;
  row.hottest = {busiest.tid, *ratio, busiest.used.run - crew.others_average(busiest)};
  if (crew.takes_turns())
    row.note = "one after another";
  else if (level_of(*ratio) == Level::even)
    row.note = crew.level(*crew.workers().back()) == Level::even ? "even" : "none stands out";
  else
    row.note = fmt::format("{}, hottest {}", against_the_others(*ratio), busiest.tid);
  return row;
}

void fold_the_least(std::vector<CpuRow>& rows) {
  if (rows.size() <= kMostPoolRows) return;
  CpuRow other{.kind = "other", .label = "other long-lived threads"};
  for (; rows.size() > kMostPoolRows; rows.pop_back()) {
    other.threads += rows.back().threads;
    other.run += rows.back().run;
  }
  rows.push_back(std::move(other));
}

}  // namespace

std::vector<CpuRow> break_down(const Span& span) {
  std::map<std::string, std::vector<ThreadRecord>> pools;
  for (const ThreadRecord& thread : span.threads) {
    const std::string_view pool = pool_name(thread);
    pools[pool == thread.program ? thread.program : fmt::format("{}: {}", thread.program, pool)]
        .push_back(thread);
  }
  std::vector<CpuRow> rows;
  rows.reserve(pools.size() + 1);
  for (const auto& [label, threads] : pools)
    rows.push_back(pool_row(label, threads, span.total.run));
  std::ranges::stable_sort(rows, std::greater(), &CpuRow::run);
  fold_the_least(rows);
  if (span.short_lived > 0 || span.short_lived_run() >= kShortestRow)
    rows.push_back({.kind = "short_lived",
                    .label = "short-lived threads",
                    .threads = span.short_lived,
                    .run = span.short_lived_run(),
                    .note = span.mostly.empty() ? "" : "mostly " + span.mostly});
  return rows;
}

}  // namespace tidemark
