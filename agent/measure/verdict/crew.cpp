#include "measure/verdict/crew.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace tidemark {
namespace {

constexpr double kEvenRatio = 1.25;
// A thread may count as asleep below these parts of the busiest thread's time.
constexpr double kAsleep = 0.05;
constexpr double kAsleepBesideAPool = 0.1;
constexpr double kAsleepInItsPool = 0.005;
// Helpers use at most this part of all the time, so many threads that each do a little are workers.
constexpr double kMostForHelpers = 0.15;
// Threads take turns if they overlap by at most this part of the shorter life: ends are sampled.
constexpr double kMostOverlap = 0.1;
constexpr double kRounding = 1e-9;

bool in_one_pool(const ThreadRecord& one, const ThreadRecord& other) {
  return one.program == other.program && pool_name(one) == pool_name(other);
}

// Threads that were numbered alike are there to share the work, however little of it they get. That
// cannot be told of those that only have their program's name, nor of Python's "Thread-N".
double most_while_asleep(const ThreadRecord& thread, const ThreadRecord& busiest,
                         bool leads_a_pool) {
  if (!in_one_pool(thread, busiest)) return leads_a_pool ? kAsleepBesideAPool : kAsleep;
  const std::string_view pool = pool_name(thread);
  return pool == thread.program || pool == "Thread" ? kAsleep : kAsleepInItsPool;
}

std::vector<const ThreadRecord*> without_helpers(std::span<const ThreadRecord> threads) {
  if (threads.empty()) return {};
  const ThreadRecord& busiest = threads.front();
  const auto is_under = [&](const ThreadRecord& thread, double part) {
    return part_of(thread.used.run, busiest.used.run) < part;
  };
  const bool leads_a_pool =
      std::ranges::any_of(threads.subspan(1), [&](const ThreadRecord& thread) {
        return in_one_pool(thread, busiest) && !is_under(thread, kAsleepBesideAPool);
      });
  Seconds allowance{};
  for (const ThreadRecord& thread : threads) allowance += thread.used.run * kMostForHelpers;

  std::vector<const ThreadRecord*> workers;
  for (const ThreadRecord& thread : threads.subspan(1) | std::views::reverse) {
    if (is_under(thread, most_while_asleep(thread, busiest, leads_a_pool)) &&
        thread.used.run <= allowance)
      allowance -= thread.used.run;
    else
      workers.push_back(&thread);
  }
  workers.push_back(&busiest);
  std::ranges::reverse(workers);
  return workers;
}

bool live_in_turn(std::vector<const ThreadRecord*> workers) {
  const auto life = [](const ThreadRecord* thread) { return *thread->end - thread->start; };
  const auto overlap = [&](const ThreadRecord* first, const ThreadRecord* next) {
    return *first->end - next->start > kMostOverlap * std::min(life(first), life(next));
  };
  std::ranges::sort(workers, {}, &ThreadRecord::start);
  return !workers.empty() && std::ranges::adjacent_find(workers, overlap) == workers.end();
}

// Sums the workers of each process. The ratios are left at 0.
std::map<int, ProcessLead> by_process(const std::vector<const ThreadRecord*>& workers) {
  std::map<int, ProcessLead> processes;
  for (const ThreadRecord* worker : workers)
    processes.try_emplace(worker->pid, ProcessLead{worker, {}, 0}).first->second.run +=
        worker->used.run;
  return processes;
}

}  // namespace

Level level_of(double ratio) {
  if (ratio + kRounding >= kSkewedRatio) return Level::hot;
  if (ratio - kRounding > kEvenRatio) return Level::above;
  return ratio + kRounding < 1 / kEvenRatio ? Level::below : Level::even;
}

std::string against_the_others(double ratio) {
  if (level_of(ratio) == Level::even) return "about as much as the others";
  if (ratio < 0.095) return "under 0.1× the others";
  // Rounding must not make a multiple look like one of another level.
  if (level_of(ratio) == Level::above) ratio = std::clamp(ratio, 1.3, 1.9);
  if (level_of(ratio) == Level::below) ratio = std::min(ratio, 0.7);
  return fmt::format("{:.1f}× the others", ratio);
}

std::string_view pool_name(const ThreadRecord& thread) {
  const std::string_view name = thread.name;
  if (name == thread.program) return name;
  // Python's are named like "Thread-3 (work)", and OpenJDK's like "GC Thread#0".
  const std::string_view plain = name.substr(0, name.find(" ("));
  const auto last = plain.find_last_not_of("0123456789-_#/:. ");
  return last == std::string_view::npos ? thread.program : plain.substr(0, last + 1);
}

Crew::Crew(std::span<const ThreadRecord> threads)
    : workers_(without_helpers(threads)),
      helpers_(threads.size() - workers_.size()),
      takes_turns_(live_in_turn(workers_)) {
  for (const ThreadRecord* worker : workers_) used_ += worker->used;
}

bool Crew::is_skewed() const { return !workers_.empty() && level(busiest()) == Level::hot; }

Seconds Crew::others_average(const ThreadRecord& worker) const {
  if (workers_.size() < 2) return {};
  return (used_.run - worker.used.run) / static_cast<double>(workers_.size() - 1);
}

std::optional<double> Crew::ratio(const ThreadRecord& worker) const {
  if (workers_.size() < 2) return std::nullopt;
  return part_of(worker.used.run, others_average(worker));
}

Level Crew::level(const ThreadRecord& thread) const {
  if (!std::ranges::binary_search(workers_, &thread)) return Level::asleep;
  const Level level = level_of(ratio(thread).value_or(1));
  return takes_turns_ ? std::min(level, Level::above) : level;
}

std::size_t Crew::processes() const { return by_process(workers_).size(); }

std::optional<ProcessLead> Crew::busiest_process() const {
  const auto processes = by_process(workers_);
  if (processes.size() < 2) return std::nullopt;
  ProcessLead lead = std::ranges::max(processes | std::views::values, {}, &ProcessLead::run);
  lead.ratio =
      part_of(lead.run, (used_.run - lead.run) / static_cast<double>(processes.size() - 1));
  return level_of(lead.ratio) > Level::even ? std::optional(lead) : std::nullopt;
}

}  // namespace tidemark
