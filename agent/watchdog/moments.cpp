#include "watchdog/moments.h"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark {
namespace {

std::int64_t microseconds_at(Moment time) {
  return static_cast<std::int64_t>(std::max(unix_seconds(time), 0.0) * 1e6);
}

}  // namespace

std::string first_id_at(Moment time) { return fmt::format("{:014x}", microseconds_at(time)); }

std::string new_ordered_id(Moment now) {
  thread_local std::int64_t last = 0;
  last = std::max(last + 1, microseconds_at(now));
  return fmt::format("{:014x}", last);
}

}  // namespace tidemark
