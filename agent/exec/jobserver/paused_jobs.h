#pragma once

#include <map>
#include <span>

#include "base/files.h"

namespace tidemark {

// The jobs of a build that are stopped for now. All are continued when it is destroyed.
class PausedJobs {
 public:
  PausedJobs() = default;
  PausedJobs(const PausedJobs&) = delete;
  PausedJobs& operator=(const PausedJobs&) = delete;
  ~PausedJobs() { pause_only({}); }

  // Stops these with their descendants, anew if a shell has continued them, and continues the rest.
  void pause_only(std::span<const pid_t> jobs);
  [[nodiscard]] bool empty() const { return processes_.empty(); }

 private:
  std::map<pid_t, Fd> processes_;  // With the pidfd of each.
};

}  // namespace tidemark
