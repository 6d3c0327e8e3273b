#pragma once

#include <istream>

#include "batch/tally.h"

namespace tidemark {

// Of `sinfo -N`: NODE|STATE|ALLOCATED/IDLE/OTHER/TOTAL|HOST|PARTITION.
Result<SlotTally> parse_slurm_nodes(std::istream& output);
// Of `squeue -r`: ID|STATE|CPUS|NODES|ACCOUNT|SUBMITTED|REASON.
Result<QueueTally> parse_slurm_jobs(std::istream& output);

PoolReading read_slurm(Seconds timeout);

// Where a job finds itself. Any of these may be empty.
struct JobWhereabouts {
  std::string node;
  std::string job;
  std::string account;
  std::string partition;
};

PoolSample sample_slurm(const JobWhereabouts& job, Seconds timeout);

}  // namespace tidemark
