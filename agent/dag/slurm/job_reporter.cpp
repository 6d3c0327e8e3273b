#include "dag/slurm/job_reporter.h"

#include "batch/tally.h"

namespace tidemark {
namespace {

// A pending job may list several partitions.
BatchJob job_in_queue(const std::string& partitions, const std::string& id, Moment submitted_at) {
  return {.queue = "slurm-" + partitions.substr(0, partitions.find(',')),
          .id = id,
          .submitted_at = submitted_at};
}

void start_at(const SlurmPlace& place, BatchJob& worker) {
  worker.started_at = place.started_at;
  worker.node = domain_of(place.node).empty() ? place.host : place.node;
}

}  // namespace

SlurmJobReporter::SlurmJobReporter() : feed_(daemon_socket()) {}

void SlurmJobReporter::listed(const std::string& job, Moment submitted_at,
                              const SlurmListing& listing, const SlurmJobFolders& folders) {
  if (listing.partition.empty()) return;
  const auto [entry, is_new] =
      open_.try_emplace(job, job_in_queue(listing.partition, listing.id, submitted_at));
  BatchJob& worker = entry->second;
  // NFS would remember for a minute that a pending job has no place.
  const auto place =
      worker.started_at || listing.state == "PENDING" ? std::nullopt : folders.place(job);
  if (place) start_at(*place, worker);
  if (is_new || place) feed_.note(worker);
}

void SlurmJobReporter::ended(const std::string& job, Moment submitted_at, const SlurmPlace& place,
                             Outcome outcome, std::optional<PoolSample> sample) {
  const auto known = open_.extract(job);
  if (!known && place.partition.empty()) return;
  BatchJob worker =
      known ? known.mapped() : job_in_queue(place.partition, place.job_id, submitted_at);
  if (place.started_at) start_at(place, worker);
  worker.finished_at = wall_clock();
  worker.status = Word(name_of(outcome));
  worker.pool_sample = std::move(sample);
  feed_.note(worker);
}

void SlurmJobReporter::lost(const std::string& job) {
  auto known = open_.extract(job);
  if (!known) return;
  known.mapped().finished_at = wall_clock();
  known.mapped().status = Word("lost");
  feed_.note(known.mapped());
}

}  // namespace tidemark
