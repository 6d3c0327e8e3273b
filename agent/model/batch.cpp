#include "model/batch.h"

namespace tidemark {
namespace {

template <typename Counted>
std::optional<Figure> claimed_share(const std::optional<Counted>& counts) {
  if (!counts || !counts->claimed || counts->total.value_or(0) == 0) return std::nullopt;
  return *counts->claimed / *counts->total;
}

}  // namespace

void PoolReading::add_fractions() {
  if (!claimed_fraction) claimed_fraction = claimed_share(slots);
  if (!claimed_core_fraction) claimed_core_fraction = claimed_share(cores);
}

Status PoolReading::after_read() {
  add_fractions();
  if (claimed_fraction.value_or(0) > 1)
    return fail("claimed_fraction must be from 0 to 1: it is claimed slots over all");
  if (claimed_core_fraction.value_or(0) > 1)
    return fail("claimed_core_fraction must be from 0 to 1: it is claimed cores over all");
  return {};
}

PoolReading PoolSample::as_reading() const {
  const SampledPartition place = partition.value_or(SampledPartition());
  const SampledJobs jobs = machine.value_or(SampledJobs());
  PoolReading reading{
      .error = place.error,
      .scheduler = Label("slurm"),
      .unit = Label("nodes"),
      .slots = place.nodes,
      .partitionable = false,
      .queue = QueueReading{
          {jobs.running_jobs, jobs.pending_jobs}, jobs.error, {}, ShortList<Submitter>()}};
  reading.add_fractions();
  return reading;
}

Status PoolSample::after_read() const {
  if (schema != kSchema || sampled_at == Moment())
    return fail("it must be a {}, with its sampled_at", kSchema);
  return {};
}

Status BatchJob::after_read() const {
  if (queue.empty() || id.empty() || submitted_at == Moment())
    return fail("queue, id and submitted_at are required");
  return {};
}

}  // namespace tidemark
