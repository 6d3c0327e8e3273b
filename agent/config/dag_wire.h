// A DAG as the daemon hands it to its runner, so that no later edit of a file can change a run.
#pragma once

#include "config/dag.h"

namespace tidemark {

// All that the runner needs: not the schedule, the user or the reporters.
std::string encode_dag(const DagConfig& dag);
Result<DagConfig> decode_dag(std::string_view bytes);

}  // namespace tidemark
