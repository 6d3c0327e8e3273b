// To the schedule and to the shims, a DAG is a job whose command is the DAG runner.
#pragma once

#include "config/dag.h"
#include "store/state_folder.h"

namespace tidemark {

// `agent` is the path of that program.
JobConfig job_of_dag(const DagConfig& dag, const std::string& agent, const StateFolder& state);

}  // namespace tidemark
