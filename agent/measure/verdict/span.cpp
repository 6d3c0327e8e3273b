#include "measure/verdict/span.h"

#include <algorithm>

namespace tidemark {
namespace {

CpuAllocation tightest(const CpuLimits& limits) {
  CpuAllocation least;
  if (limits.affinity > 0) least.cpus = *limits.affinity;
  if (limits.quota > 0 && limits.quota < least.cpus) least = {*limits.quota, "quota"};
  if (limits.grant > 0 && limits.grant < least.cpus) least = {*limits.grant, "grant"};
  return least;
}

std::vector<ThreadRecord> long_lived(const ThreadReading& from, const ThreadReading& to) {
  std::map<std::pair<int, Seconds>, CpuTimes> earlier;
  for (const ThreadRecord& thread : from.threads) earlier[{thread.tid, thread.start}] = thread.used;
  std::vector<ThreadRecord> threads;
  for (const ThreadRecord& thread : to.threads) {
    const Seconds start = std::max(thread.start, from.at);
    const Seconds end = std::min(thread.end.value_or(to.at), to.at);
    if (!is_long_lived(end - start, to.at - from.at)) continue;
    const auto before = earlier.find({thread.tid, thread.start});
    ThreadRecord& within = threads.emplace_back(thread);
    within.start = start;
    within.end = end;
    within.used = thread.used - (before != earlier.end() ? before->second : CpuTimes());
  }
  std::ranges::stable_sort(threads, std::greater(),
                           [](const ThreadRecord& thread) { return thread.used.run; });
  return threads;
}

Seconds run_of(const std::vector<ThreadRecord>& threads) {
  Seconds run{};
  for (const ThreadRecord& thread : threads) run += thread.used.run;
  return run;
}

std::string main_short_lived_program(const ThreadReading& from, const ThreadReading& to,
                                     const Span& span) {
  if (span.short_lived == 0) return {};
  std::map<std::string, Seconds> run = to.unlisted;
  for (const auto& [program, time] : from.unlisted) run[program] -= time;
  for (const ThreadRecord& thread : to.threads) run[thread.program] += thread.used.run;
  for (const auto* threads : {&from.threads, &span.threads})
    for (const ThreadRecord& thread : *threads) run[thread.program] -= thread.used.run;
  for (const auto& [program, time] : run)
    if (part_of(time, span.short_lived_run()) > 0.5) return program;
  return {};
}

}  // namespace

Seconds Span::short_lived_run() const {
  return std::max(total.run - run_of(threads), Seconds::zero());
}

Span span_between(const ThreadReading& from, const ThreadReading& to) {
  Span span{.length = to.at - from.at,
            .total = to.total - from.total,
            .counts_waits = to.counts_waits,
            .allocation = tightest(to.limits),
            .threads = long_lived(from, to)};
  // Sampled threads are read a moment after their tree.
  if (const Seconds listed = run_of(span.threads); listed > span.total.run)
    for (ThreadRecord& thread : span.threads) thread.used = thread.used * (span.total.run / listed);
  const Count not_short_lived = from.born - std::min(from.born, from.alive) + span.threads.size();
  span.short_lived = to.born - std::min(to.born, not_short_lived);
  span.mostly = main_short_lived_program(from, to, span);
  return span;
}

}  // namespace tidemark
