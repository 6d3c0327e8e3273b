// The monotonic clock, the wall clock, and wall-clock times as text.
#pragma once

#include <sys/time.h>

#include <chrono>
#include <optional>
#include <string>

#include "tidemark/types.h"

namespace tidemark {

// A time on the monotonic clock. Instant::max() stands for never.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

inline Instant now() { return std::chrono::steady_clock::now(); }
inline Moment wall_clock() { return std::chrono::system_clock::now(); }

inline WallTime whole_second(Moment time) { return std::chrono::floor<std::chrono::seconds>(time); }
inline double unix_time(Moment time) { return time.time_since_epoch().count(); }
inline Moment from_unix_time(double seconds) { return Moment(Seconds(seconds)); }

inline Seconds to_seconds(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

// In UTC, to the microsecond.
std::string iso_8601(Moment time);
// With seconds, any fraction of one, and an offset.
std::optional<Moment> parse_iso_8601(const std::string& text);

}  // namespace tidemark
