#pragma once

#include "accounting/proc/procfs.h"
#include "jobserver/forecast.h"

namespace tidemark {

// The jobs that run under `root`. A job is a child of a build tool, or of the root, with all its
// descendants. One that has a build tool among those is only the way to further jobs.
std::vector<JobSample> sample_jobs(const Procfs& procfs, pid_t root);

}  // namespace tidemark
