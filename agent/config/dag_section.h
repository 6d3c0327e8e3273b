#pragma once

#include "config/dag.h"
#include "config/job_section.h"

namespace tidemark {

// An entry of `dags`. `defaults` are those of the daemon's jobs.
Result<DagConfig> read_dag(const YamlNode& node, const JobDraft& defaults, const Sources& sources);

}  // namespace tidemark
