// Turns an order of tasks into a schedule, by serial schedule generation.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tidemark/dag.h"

namespace tidemark {

// Time in whole numbers, so that equal ends compare equal.
using PlanTicks = std::int64_t;

// What is free of each resource over time, as a step function.
class FreeProfile {
 public:
  void reset(std::span<const Amount> capacity);
  // Books the first stretch from `earliest` on that has room for `need`, and gives its start.
  PlanTicks book(PlanTicks earliest, PlanTicks length, std::span<const Amount> need);
  // How many steps of the function have been looked at, ever.
  [[nodiscard]] std::uint64_t visits() const { return visits_; }

 private:
  [[nodiscard]] bool has_room(std::size_t step, std::span<const Amount> need) const;
  void split(std::size_t step, PlanTicks at);

  std::size_t width_ = 0;
  std::vector<PlanTicks> begins_;  // Of each step, and then the end of time.
  std::vector<Amount> free_;       // `width_` amounts for each step.
  std::uint64_t visits_ = 0;
};

struct Arrangement {
  std::vector<TaskIndex> order;  // Parents before children.
  PlanTicks makespan = 0;
  std::uint64_t fingerprint = 0;  // Of the starts.
};

class ScheduleBuilder {
 public:
  ScheduleBuilder(const Dag& dag, const Amounts& capacities);

  // Starts each task in turn as early as it can, then packs them all against the end, then against
  // the beginning again, which closes gaps. The result is in order of start.
  Arrangement arrange(std::vector<TaskIndex> order);

  [[nodiscard]] Seconds to_seconds(PlanTicks ticks) const {
    return tick_ * static_cast<double>(ticks);
  }
  [[nodiscard]] std::size_t schedules() const { return schedules_; }
  // A measure of the time spent that is the same on every machine.
  [[nodiscard]] Seconds effort() const;

 private:
  enum class Direction : std::uint8_t { forwards, backwards };

  PlanTicks place(std::span<const TaskIndex> order, Direction direction);
  void turn_round(std::vector<TaskIndex>& order) const;

  const Dag& dag_;
  Seconds tick_;
  std::vector<Amount> capacity_;  // Of the resources that can run short.
  std::vector<Amount> needs_;     // As many for each task.
  std::vector<PlanTicks> lengths_;
  std::vector<PlanTicks> ends_;
  FreeProfile profile_;
  std::size_t edges_ = 0;
  std::size_t schedules_ = 0;
};

}  // namespace tidemark
