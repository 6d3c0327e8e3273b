// To the schedule and to the shims, a DAG is a job whose command is the DAG runner.
#pragma once

#include "config/dag.h"
#include "daemon/jobs/state_folder.h"
#include "model/json_text.h"

namespace tidemark {

// `agent` is the path of that program.
JobConfig job_of_dag(const DagConfig& dag, const std::string& agent, const StateFolder& state);

// The fields that a DAG has besides those of a job.
JsonText describe_graph(const DagConfig& dag);

}  // namespace tidemark
