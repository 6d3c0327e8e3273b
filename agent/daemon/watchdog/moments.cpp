#include "daemon/watchdog/moments.h"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark {

std::string new_ordered_id(Moment now) {
  static thread_local std::int64_t last = 0;
  last = std::max(last + 1, static_cast<std::int64_t>(unix_seconds(now) * 1e6));
  return fmt::format("{:014x}", last);
}

}  // namespace tidemark
