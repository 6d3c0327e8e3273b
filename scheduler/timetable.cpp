#include "tidemark/timetable.h"

namespace tidemark {

DueSlots due_slots(const Schedule& schedule, WallTime due, WallTime now) {
  DueSlots slots{.next = due};
  const auto miss = [&](WallTime slot) {
    if (slots.missed.size() < kMostMissed) slots.missed.push_back(slot);
  };
  const WallTime earliest_on_time = now - kLatestStart;
  while (slots.next && *slots.next <= now) {
    WallTime slot = *slots.next;
    if (slot >= earliest_on_time) {
      if (slots.on_time) miss(*slots.on_time);
      slots.on_time = slot;
    } else if (slots.missed.size() < kMostMissed) {
      miss(slot);
    } else {
      slot = earliest_on_time - std::chrono::seconds(1);
    }
    slots.next = schedule.next_after(slot);
  }
  return slots;
}

std::optional<WallTime> next_after_step_back(const Schedule& schedule, WallTime due, WallTime now) {
  const auto first = schedule.next_after(now);
  const auto second = first ? schedule.next_after(*first) : std::nullopt;
  return second && *second < due ? first : due;
}

}  // namespace tidemark
