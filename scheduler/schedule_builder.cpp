#include "schedule_builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <utility>

namespace tidemark {
namespace {

// Gaps further back than this many steps are left unfilled, which keeps a schedule linear in time.
constexpr std::size_t kLookBack = 256;

// A microsecond, unless the sum of all costs would then overflow.
Seconds tick_for(const Dag& dag) {
  Seconds total{};
  for (TaskIndex task = 0; task < dag.size(); ++task) total += dag.cost(task);
  return std::max(Seconds(1e-6), total / 1e18);
}

// Those of which there is too little for all tasks at once.
std::vector<std::string> scarce_resources(const Dag& dag, Amounts left) {
  for (TaskIndex task = 0; task < dag.size(); ++task)
    for (const auto& [resource, amount] : dag.needs(task))
      if (Amount& rest = left[resource]; rest >= 0) rest -= amount;
  std::vector<std::string> scarce;
  for (const auto& [resource, rest] : left)
    if (rest < 0) scarce.push_back(resource);
  return scarce;
}

bool is_any_needed(std::span<const Amount> need) {
  return std::ranges::any_of(need, [](Amount amount) { return amount > 0; });
}

}  // namespace

void FreeProfile::reset(std::span<const Amount> capacity) {
  width_ = capacity.size();
  begins_ = {0, std::numeric_limits<PlanTicks>::max()};
  free_.assign(capacity.begin(), capacity.end());
}

bool FreeProfile::has_room(std::size_t step, std::span<const Amount> need) const {
  Amount signs = 0;  // Free of branches, since these would be unpredictable.
  for (std::size_t i = 0; i < width_; ++i) signs |= free_[step * width_ + i] - need[i];
  return signs >= 0;
}

void FreeProfile::split(std::size_t step, PlanTicks at) {
  begins_.insert(begins_.begin() + static_cast<std::ptrdiff_t>(step) + 1, at);
  free_.resize(free_.size() + width_);
  const auto tail = std::span(free_).subspan(step * width_);
  std::ranges::copy_backward(tail.first(tail.size() - width_), tail.end());
}

PlanTicks FreeProfile::book(PlanTicks earliest, PlanTicks length, std::span<const Amount> need) {
  const std::size_t last = begins_.size() - 2;
  std::size_t first = last;
  while (begins_[first] > earliest && last - first < kLookBack) --first;
  visits_ += last - first;

  PlanTicks start = std::max(earliest, begins_[first]);
  std::size_t end = first;
  for (; begins_[end] < start + length; ++end) {
    if (has_room(end, need)) continue;
    first = end + 1;
    start = begins_[first];
  }
  if (begins_[end] > start + length) split(end - 1, start + length);
  if (begins_[first] < start) {
    split(first++, start);
    ++end;
  }
  for (std::size_t step = first; step < end; ++step)
    for (std::size_t i = 0; i < width_; ++i) free_[step * width_ + i] -= need[i];
  return start;
}

ScheduleBuilder::ScheduleBuilder(const Dag& dag, const Amounts& capacities)
    : dag_(dag), tick_(tick_for(dag)), ends_(dag.size()) {
  const auto scarce = scarce_resources(dag, capacities);
  for (const std::string& resource : scarce) capacity_.push_back(amount_of(capacities, resource));
  for (TaskIndex task = 0; task < dag.size(); ++task) {
    for (const std::string& resource : scarce)
      needs_.push_back(amount_of(dag.needs(task), resource));
    // Even a task that takes no time cannot start without its resources.
    const PlanTicks least = is_any_needed(std::span(needs_).last(scarce.size())) ? 1 : 0;
    lengths_.push_back(std::max<PlanTicks>(least, std::llround(dag.cost(task) / tick_)));
    edges_ += dag.parents(task).size();
  }
}

PlanTicks ScheduleBuilder::place(std::span<const TaskIndex> order, Direction direction) {
  ++schedules_;
  profile_.reset(capacity_);
  PlanTicks makespan = 0;
  for (const TaskIndex task : order) {
    PlanTicks start = 0;
    for (const TaskIndex before :
         direction == Direction::forwards ? dag_.parents(task) : dag_.children(task))
      start = std::max(start, ends_[before]);
    const auto need = std::span(needs_).subspan(task * capacity_.size(), capacity_.size());
    if (is_any_needed(need)) start = profile_.book(start, lengths_[task], need);
    ends_[task] = start + lengths_[task];
    makespan = std::max(makespan, ends_[task]);
  }
  return makespan;
}

// Last to end first. The sort is stable, so that tasks of no length stay behind their new parents.
void ScheduleBuilder::turn_round(std::vector<TaskIndex>& order) const {
  std::ranges::reverse(order);
  std::ranges::stable_sort(order, std::greater(), [&](TaskIndex task) { return ends_[task]; });
}

Arrangement ScheduleBuilder::arrange(std::vector<TaskIndex> order) {
  place(order, Direction::forwards);
  turn_round(order);
  place(order, Direction::backwards);
  turn_round(order);
  const PlanTicks makespan = place(order, Direction::forwards);
  std::ranges::stable_sort(order, {}, [&](TaskIndex task) { return ends_[task] - lengths_[task]; });
  std::uint64_t fingerprint = 0;
  for (const PlanTicks end : ends_) fingerprint = fingerprint * 1000003 + end;
  return {std::move(order), makespan, fingerprint};
}

// The prices are what a processor of 2020 takes, rounded up.
Seconds ScheduleBuilder::effort() const {
  const std::uint64_t per_task = 25 * std::bit_width(dag_.size()) + 5 * capacity_.size();
  return std::chrono::nanoseconds(schedules_ * (dag_.size() * per_task + 2 * edges_) +
                                  profile_.visits() * (2 + capacity_.size()));
}

}  // namespace tidemark
