#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/files.h"
#include "exec/jobserver/forecast.h"
#include "measure/proc/procfs.h"

namespace tidemark {

struct BuildTool {
  pid_t pid = 0;
  std::string name;
};

struct BuildSample {
  std::vector<JobSample> jobs;
  std::vector<BuildTool> tools;
};

// A job is a child of a build tool or of the root, with its descendants, unless a tool is among
// them. `reuses_tokens` says of which tools the jobs may be paused.
BuildSample sample_build(const Procfs& procfs, pid_t root,
                         const std::function<bool(const BuildTool&)>& reuses_tokens);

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
