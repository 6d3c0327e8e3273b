// The units, times and outcomes that the library and the agent share.
#pragma once

#include <chrono>
#include <cstdint>

namespace tidemark {

using Seconds = std::chrono::duration<double>;
using Bytes = std::uint64_t;
using Count = std::uint64_t;

// A time by the wall clock.
using Moment = std::chrono::time_point<std::chrono::system_clock, Seconds>;
// A whole second of that clock, as schedules count.
using WallTime = std::chrono::sys_seconds;

enum class Outcome : std::uint8_t { success, failure, timeout, cancelled, skipped, interrupted };

}  // namespace tidemark
