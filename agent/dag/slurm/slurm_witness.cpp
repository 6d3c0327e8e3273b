#include "dag/slurm/slurm_witness.h"

#include "batch/tally.h"
#include "measure/measurement.h"
#include "store/ledger/job_history.h"

namespace tidemark {
namespace {

// A pending job may list several partitions.
QueueWorker worker_in(const std::string& partitions, const std::string& id,
                      QueueWorker::Time submitted_at) {
  return {.queue = "slurm-" + partitions.substr(0, partitions.find(',')),
          .id = id,
          .submitted_at = submitted_at};
}

void start_at(const SlurmPlace& place, QueueWorker& worker) {
  worker.started_at = place.started_at;
  worker.node = domain_of(place.node).empty() ? place.host : place.node;
}

}  // namespace

SlurmWitness::SlurmWitness() : feed_(daemon_socket()) {}

void SlurmWitness::listed(const std::string& job, QueueWorker::Time submitted_at,
                          const SlurmListing& listing, const SlurmSpool& spool) {
  if (listing.partition.empty()) return;
  const auto [entry, is_new] =
      open_.try_emplace(job, worker_in(listing.partition, listing.id, submitted_at));
  QueueWorker& worker = entry->second;
  // NFS would remember for a minute that a pending job has no place.
  const auto place =
      worker.started_at || listing.state == "PENDING" ? std::nullopt : spool.place(job);
  if (place) start_at(*place, worker);
  if (is_new || place) feed_.note(worker);
}

void SlurmWitness::ended(const std::string& job, QueueWorker::Time submitted_at,
                         const SlurmPlace& place, const RunRecord& record, Json sample) {
  const auto known = open_.extract(job);
  if (!known && place.partition.empty()) return;
  QueueWorker worker =
      known ? known.mapped() : worker_in(place.partition, place.job_id, submitted_at);
  if (place.started_at) start_at(place, worker);
  worker.finished_at = std::chrono::system_clock::now();
  worker.status = kOutcomeNames.at(static_cast<std::size_t>(record.outcome));
  worker.pool_sample = std::move(sample);
  feed_.note(worker);
}

void SlurmWitness::lost(const std::string& job) {
  auto known = open_.extract(job);
  if (!known) return;
  known.mapped().finished_at = std::chrono::system_clock::now();
  known.mapped().status = "lost";
  feed_.note(known.mapped());
}

}  // namespace tidemark
