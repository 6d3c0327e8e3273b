#pragma once

#include <optional>
#include <string>

#include "tidemark/types.h"

namespace tidemark {

// What is expected of a job, whoever runs it.
struct WatchRules {
  Seconds grace{600};
  int failures_before_alert = 1;
  std::optional<std::string> expect;  // Text that a good run prints.
  std::optional<Seconds> stuck_after;
  std::optional<Seconds> max_duration;
  std::optional<Seconds> min_duration;
  std::optional<Seconds> cpu_budget;
  std::optional<Bytes> memory_budget;
};

}  // namespace tidemark
