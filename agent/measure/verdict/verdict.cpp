#include "measure/verdict/verdict.h"

#include <array>
#include <cmath>

namespace tidemark {
namespace {

// In cores.
constexpr double kSaturatedWorker = 0.9;
constexpr double kLoadedWorker = 0.5;
constexpr double kIdleTree = 0.05;
constexpr double kMostForOneThread = 1.15;  // With what it starts now and then.
constexpr double kLeastWaiting = 0.25;

constexpr double kHighUse = 0.75;      // Of the allocation.
constexpr double kStarvedPart = 0.4;   // Of the time that threads were runnable.
constexpr Seconds kShortestWait{0.1};  // Less is a time slice or two.

bool reaches(double value, double threshold) { return value + 1e-9 >= threshold; }

bool workers_lead(const Span& span, const Crew& crew) {
  return crew.used().run >= span.short_lived_run();
}

bool is_single_threaded(const Span& span, const Crew& crew) {
  return crew.takes_turns() && workers_lead(span, crew) &&
         span.cores(crew.used().run + span.short_lived_run()) <= kMostForOneThread;
}

// A worker with no peers can still hold up the short-lived threads that it feeds.
bool outruns_short_lived(const Span& span, const Crew& crew) {
  if (!crew.takes_turns() || is_single_threaded(span, crew)) return false;
  const double cores = span.cores(span.short_lived_run());
  return reaches(span.cores(crew.busiest().used.run),
                 kSkewedRatio * cores / std::max(std::ceil(cores), 1.0));
}

bool is_starved(const Span& span) {
  const CpuTimes& total = span.total;
  return total.wait >= kShortestWait && reaches(span.cores(total.wait), kLeastWaiting) &&
         reaches(part_of(total.wait, total.run + total.wait), kStarvedPart);
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"saturated", "starved", "high_cpu", "idle",    "single_threaded",
                              "uneven",    "light",   "all_busy", "balanced"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string_view severity_of(Verdict verdict) {
  if (verdict <= Verdict::high_cpu || verdict == Verdict::uneven) return "warning";
  return verdict == Verdict::single_threaded || verdict == Verdict::all_busy ? "info" : "ok";
}

bool holds(Verdict verdict, const Span& span, const Crew& crew) {
  const auto workers = static_cast<double>(crew.workers().size());
  const double busiest = workers > 0 ? span.cores(crew.busiest().used.run) : 0;
  switch (verdict) {
    case Verdict::saturated:
      return reaches(busiest, kSaturatedWorker) &&
             (crew.is_skewed() || outruns_short_lived(span, crew));
    case Verdict::starved:
      return is_starved(span);
    case Verdict::high_cpu:
      return reaches(span.of_allocation(span.total.run), kHighUse);
    case Verdict::idle:
      return span.cores(span.total.run) < kIdleTree;
    case Verdict::single_threaded:
      return is_single_threaded(span, crew);
    case Verdict::uneven:
      return crew.is_skewed() && reaches(busiest, kLoadedWorker);
    case Verdict::light:
      return crew.is_skewed() && workers_lead(span, crew) && !reaches(busiest, kLoadedWorker);
    case Verdict::all_busy:
      return workers > 1 &&
             span.cores(crew.used().run + crew.used().wait) / workers > kSaturatedWorker;
    case Verdict::balanced:
      break;
  }
  return true;
}

Verdict judge(const Span& span, const Crew& crew) {
  std::uint8_t rank = 0;
  while (!holds(static_cast<Verdict>(rank), span, crew)) ++rank;
  return static_cast<Verdict>(rank);
}

}  // namespace tidemark
