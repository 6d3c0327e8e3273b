#include "measure/verdict/breakdown.h"

#include <algorithm>

#include "measure/verdict/verdict.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostBars = 32;
constexpr std::size_t kListedWhenSkewed = 5;
constexpr double kLeastShareToFlag = 0.01;
// A remainder of CPU time below this comes from rounding, and gets no row.
constexpr Seconds kShortestRow{1e-6};

// With more threads than bars, evenly spaced ranks are shown, which keeps the shape.
std::vector<CpuBar> bars_of(const std::vector<ThreadRecord>& threads, const Crew& crew,
                            Level highest) {
  std::vector<CpuBar> bars;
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
             .even_seconds = crew.used().run / static_cast<double>(crew.workers().size())};
  for (const ThreadRecord& thread : threads) row.cpu_seconds += thread.used.run;
  const bool matters = part_of(row.cpu_seconds, tree_run) >= kLeastShareToFlag;
  row.bars = bars_of(threads, crew, matters ? Level::hot : Level::above);
  row.skewed = matters && crew.is_skewed();

  const ThreadRecord& busiest = crew.busiest();
  const auto ratio = crew.ratio(busiest);
  if (!ratio) return row;
  row.hottest = {busiest.tid, rounded(*ratio, 100),
                 busiest.used.run - crew.others_average(busiest)};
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
    other.cpu_seconds += rows.back().cpu_seconds;
  }
  rows.push_back(std::move(other));
}

std::optional<Seconds> wait_of(const CpuTimes& used, const Span& span) {
  return span.counts_waits ? std::optional(used.wait) : std::nullopt;
}

Worker describe_worker(const ThreadRecord& thread, const Span& span, const Crew& crew) {
  const auto ratio = crew.ratio(thread);
  return {.tid = thread.tid,
          .pid = thread.pid,
          .name = thread.name,
          .program = thread.program,
          .cpu_seconds = thread.used.run,
          .user_seconds = thread.used.run - thread.used.system,
          .system_seconds = thread.used.system,
          .wait_seconds = wait_of(thread.used, span),
          .percent = in_percent(span.cores(thread.used.run)),
          .ratio = ratio ? std::optional(rounded(*ratio, 100)) : std::nullopt,
          .level = crew.level(thread),
          .note = ratio ? against_the_others(*ratio) : "the only worker"};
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
  std::ranges::stable_sort(rows, std::greater(), &CpuRow::cpu_seconds);
  fold_the_least(rows);
  if (span.short_lived > 0 || span.short_lived_run() >= kShortestRow)
    rows.push_back({.kind = "short_lived",
                    .label = "short-lived threads",
                    .threads = span.short_lived,
                    .cpu_seconds = span.short_lived_run(),
                    .note = span.mostly.empty() ? "" : "mostly " + span.mostly});
  for (CpuRow& row : rows) {
    row.share_percent = in_percent(part_of(row.cpu_seconds, span.total.run));
    row.allocation_percent = in_percent(span.of_allocation(row.cpu_seconds));
  }
  return rows;
}

Workers describe_workers(const Span& span) {
  const Crew crew(span.threads);
  const auto& threads = crew.workers();
  const auto of_a_core = [&](Seconds run) { return in_percent(span.cores(run)); };
  Workers workers{.span_seconds = span.length,
                  .allocation = span.allocation,
                  .allocation_percent = in_percent(span.of_allocation(span.total.run)),
                  .cpu_seconds = span.total.run,
                  .user_seconds = span.total.run - span.total.system,
                  .system_seconds = span.total.system,
                  .wait_seconds = wait_of(span.total, span),
                  .count = threads.size(),
                  .helpers = crew.helpers(),
                  .rows = break_down(span)};
  write_verdict(span, crew, workers);
  const std::size_t listed = std::min(threads.size(), crew.is_skewed() ? kListedWhenSkewed : 1);
  for (const ThreadRecord* thread : std::span(threads).first(listed))
    workers.busiest.push_back(describe_worker(*thread, span, crew));
  if (listed < threads.size())
    workers.rest = {threads.size() - listed, of_a_core(threads.back()->used.run),
                    of_a_core(threads[listed]->used.run)};
  if (const auto lead = crew.busiest_process())
    workers.busiest_process = {lead->thread->pid, lead->thread->program, of_a_core(lead->run),
                               rounded(lead->ratio, 100)};
  return workers;
}

}  // namespace tidemark
