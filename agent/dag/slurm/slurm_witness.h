// Tells the host's daemon how a run's jobs fare in Slurm's queue.
#pragma once

#include <map>

#include "batch/job_feed.h"
#include "dag/slurm/job_folders.h"
#include "dag/slurm/slurm_client.h"

namespace tidemark {

// Jobs are known by their names. One stays in the queue in which it was first seen.
class SlurmWitness {
 public:
  SlurmWitness();

  void listed(const std::string& job, QueueWorker::Time submitted_at, const SlurmListing& listing,
              const SlurmSpool& spool);
  void ended(const std::string& job, QueueWorker::Time submitted_at, const SlurmPlace& place,
             const RunRecord& record, Json sample);
  // It does nothing for a job that has ended.
  void lost(const std::string& job);

 private:
  WorkerFeed feed_;
  std::map<std::string, QueueWorker> open_;
};

}  // namespace tidemark
