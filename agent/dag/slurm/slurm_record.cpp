#include "dag/slurm/slurm_record.h"

#include "base/json.h"

namespace tidemark {
namespace {

// What a task's record gains on Slurm: docs/slurm.md.
struct Placement {
  Moment submitted_at;
  std::optional<std::string> batch_job;
  std::optional<std::string> node;
  std::optional<std::string> queue;
  std::optional<PoolSample> pool_sample;
};
JSON_FIELDS(Placement, submitted_at, batch_job, node, queue, pool_sample)

}  // namespace

SlurmRecord::SlurmRecord(const TaskConfig& task, std::string_view written)
    : record_(from_json<RunRecord>(written).value_or(RunRecord())) {
  if (!record_.started_at || !record_.duration) record_ = {.command = task.command};
  // Only Slurm or the runner can tell that a job was cancelled.
  if (record_.outcome != Outcome::success && record_.outcome != Outcome::timeout)
    record_.outcome = Outcome::failure;
}

void SlurmRecord::heed(const SlurmListing& job, std::string_view slurm_errors) {
  // Where Slurm polls memory and has no cgroups, the job is only FAILED or CANCELLED.
  const bool was_polled_out =
      job.state != "COMPLETED" &&
      slurm_errors.find("Exceeded job memory limit") != std::string_view::npos;
  if (job.state == "OUT_OF_MEMORY" || was_polled_out) {
    record_.limit = Limit::max_memory;
    overrule(Outcome::failure, fmt::format("Slurm job {} ran out of memory", job.id));
  } else if (job.state == "TIMEOUT" || job.state == "DEADLINE") {
    record_.limit = Limit::timeout;
    overrule(Outcome::timeout, fmt::format("Slurm job {} reached its time limit", job.id));
  } else if (job.state == "CANCELLED") {
    overrule(Outcome::cancelled, fmt::format("Slurm job {} was cancelled", job.id));
  } else if (!came_back()) {
    overrule(Outcome::failure,
             fmt::format("Slurm job {} left no record: its node must have the working folder, "
                         "the state folder and --slurm-agent",
                         job.id));
  }
}

void SlurmRecord::overrule(Outcome outcome, std::optional<std::string> error) {
  record_.outcome = outcome;
  record_.error = std::move(error);
}

RunRecord SlurmRecord::placed(Moment submitted_at, const SlurmPlace& place,
                              std::optional<PoolSample> pool_sample) const {
  RunRecord record = record_;
  add_extra_fields(
      record.extra,
      Placement{submitted_at, unless_empty(place.job_id), unless_empty(place.node),
                unless_empty(place.partition.empty() ? "" : "slurm-" + place.partition),
                std::move(pool_sample)});
  return record;
}

}  // namespace tidemark
