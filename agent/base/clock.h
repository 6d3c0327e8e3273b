#pragma once

#include <sys/time.h>

#include <chrono>

#include "tidemark/run_record.h"

namespace tidemark {

// A time on the monotonic clock. Instant::max() stands for never.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

inline Instant now() { return std::chrono::steady_clock::now(); }

inline Seconds to_seconds(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace tidemark
