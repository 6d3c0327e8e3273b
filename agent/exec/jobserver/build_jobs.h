#pragma once

#include <functional>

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

}  // namespace tidemark
