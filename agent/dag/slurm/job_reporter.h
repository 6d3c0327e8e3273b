// Tells the host's daemon how a run's jobs fare in Slurm's queue.
#pragma once

#include <map>

#include "batch/job_feed.h"
#include "dag/slurm/job_folders.h"
#include "dag/slurm/slurm_client.h"

namespace tidemark {

// Jobs are known by their names. One stays in the queue in which it was first seen.
class SlurmJobReporter {
 public:
  SlurmJobReporter();

  void listed(const std::string& job, Moment submitted_at, const SlurmListing& listing,
              const SlurmJobFolders& folders);
  void ended(const std::string& job, Moment submitted_at, const SlurmPlace& place, Outcome outcome,
             std::optional<PoolSample> sample);
  // It does nothing for a job that has ended.
  void lost(const std::string& job);

 private:
  BatchJobFeed feed_;
  std::map<std::string, BatchJob> open_;
};

}  // namespace tidemark
