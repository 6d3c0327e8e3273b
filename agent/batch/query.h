// Asks Slurm and HTCondor: runs their clients, and counts the output as it comes.
#pragma once

#include <functional>
#include <istream>

#include "batch/tally.h"

namespace tidemark {

using OutputParser = std::function<Status(std::istream&)>;

// A client that fails, or that has not ended in time, is an error whatever it printed. No variable
// of ours reaches it that would filter its output, or that holds a token.
Status run_query(std::vector<std::string> arguments, Seconds timeout, const OutputParser& parse);

template <typename Value>
Result<Value> query_for(std::vector<std::string> arguments, Seconds timeout,
                        Result<Value> (*parse)(std::istream&)) {
  Result<Value> value;
  TRY(run_query(std::move(arguments), timeout, [&](std::istream& output) {
    value = parse(output);
    return value ? Status() : tl::unexpected(value.error());
  }));
  return value;
}

// Parses `sinfo -N`: NODE|STATE|ALLOCATED/IDLE/OTHER/TOTAL|HOST|PARTITION.
Result<SlotTally> parse_slurm_nodes(std::istream& output);
// Parses `squeue -r`: ID|STATE|CPUS|NODES|ACCOUNT|SUBMITTED|REASON.
Result<QueueTally> parse_slurm_jobs(std::istream& output);

PoolReading read_slurm(Seconds timeout);

// Where a Slurm job runs. Any of these may be empty.
struct SlurmJobPlace {
  std::string node;
  std::string job;
  std::string account;
  std::string partition;
};

PoolSample sample_slurm(const SlurmJobPlace& job, Seconds timeout);

// These parse `condor_status -json`, without and with -schedd.
Result<SlotTally> parse_condor_slots(std::istream& output);
Result<QueueTally> parse_condor_schedds(std::istream& output);

// With an empty `collector`, condor_status asks the one in its own configuration.
PoolReading read_condor(const std::string& collector, Seconds timeout);

}  // namespace tidemark
