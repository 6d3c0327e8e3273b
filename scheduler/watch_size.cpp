#include "watch_size.h"

#include <algorithm>

namespace tidemark {
namespace {

using SizeFigure = std::optional<double> RunSize::*;

// Sorted. Empty if too few runs have the figure.
std::vector<double> known_figures(std::span<const RunSize> baseline, SizeFigure figure) {
  std::vector<double> values;
  for (const RunSize& run : baseline)
    if (run.*figure) values.push_back(*(run.*figure));
  if (values.size() < kSmallestBaseline) values.clear();
  std::ranges::sort(values);
  return values;
}

// Twice the 95th percentile, by nearest rank.
std::optional<double> longest_usual(std::span<const RunSize> baseline) {
  const auto values = known_figures(baseline, &RunSize::seconds);
  if (values.empty()) return std::nullopt;
  return std::max(2 * values[(values.size() * 95 + 99) / 100 - 1], kDurationFloor.count());
}

std::optional<double> largest_usual(std::span<const RunSize> baseline, SizeFigure figure,
                                    double floor) {
  const auto values = known_figures(baseline, figure);
  if (values.empty()) return std::nullopt;
  const double median = (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  return std::max({3 * median, values.back(), floor});
}

}  // namespace

std::vector<Symptom> judge_size(const RunSize& run, const WatchRules& rules,
                                std::span<const RunSize> baseline) {
  using enum Symptom::Cause;
  std::vector<Symptom> symptoms;
  const auto at_most = [&](Symptom::Cause cause, std::optional<double> value,
                           std::optional<double> limit) {
    if (value && limit && *value > *limit) symptoms.push_back({cause, *value, *limit});
  };
  if (rules.max_duration)
    at_most(max_duration, run.seconds, rules.max_duration->count());
  else
    at_most(usual_duration, run.seconds, longest_usual(baseline));
  if (rules.min_duration && run.seconds && *run.seconds < rules.min_duration->count())
    symptoms.push_back({min_duration, *run.seconds, rules.min_duration->count()});
  if (rules.memory_budget)
    at_most(memory_budget, run.memory_bytes, static_cast<double>(*rules.memory_budget));
  else
    at_most(usual_memory, run.memory_bytes,
            largest_usual(baseline, &RunSize::memory_bytes, kMemoryFloor));
  if (rules.cpu_budget)
    at_most(cpu_budget, run.cpu_seconds, rules.cpu_budget->count());
  else
    at_most(usual_cpu, run.cpu_seconds,
            largest_usual(baseline, &RunSize::cpu_seconds, kCpuFloor.count()));
  return symptoms;
}

}  // namespace tidemark
