// Puts together all that one `agent dag run` needs, runs it, and reports.
#pragma once

#include <string>

#include "dag/slurm/slurm_submitter.h"
#include "measure/tree/source.h"
#include "ui/cli/output.h"

namespace tidemark {

struct DagRequest {
  std::string path;
  // The DAG is on stdin, as encode_dag() gives it. Each version of the run document goes to
  // descriptor 3, and the pool is the daemon's.
  bool from_daemon = false;
  std::string state_folder;  // Empty for the default.
  OutputOptions output;
  SourceChoice source = SourceChoice::automatic;
  bool on_slurm = false;
  SlurmOptions slurm;  // Its folder and user are filled in by the run.
  bool resume = false;
  bool no_plan = false;
  bool quiet = false;
};

// Gives the exit status.
Result<int> run_dag(const DagRequest& request);

}  // namespace tidemark
