// What to run when the clock has moved, however it moved.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tidemark/schedule.h"

namespace tidemark {

// A slot that is reached later than this was missed: the host was suspended, the daemon was down or
// the clock was stepped.
inline constexpr std::chrono::seconds kLatestStart{60};
// Missed slots are counted, and made up, no further than this.
inline constexpr std::size_t kMostMissed = 100;

struct DueSlots {
  std::vector<WallTime> missed;     // Oldest first.
  std::optional<WallTime> on_time;  // Only the newest of several is, so that there is no burst.
  std::optional<WallTime> next;
};

// The slots from `due`, which is one of them, up to `now`.
DueSlots due_slots(const Schedule& schedule, WallTime due, WallTime now);

// The next slot once the clock has been set back to `now`. A job waits for the slot that it was
// waiting for, and so repeats none, unless that would silence it for more than two of its periods.
std::optional<WallTime> next_after_step_back(const Schedule& schedule, WallTime due, WallTime now);

}  // namespace tidemark
