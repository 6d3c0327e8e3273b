// The record of a task that ran, or was meant to run, on a node.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/dag.h"
#include "dag/slurm/job_folders.h"
#include "dag/slurm/slurm_client.h"

namespace tidemark {

class SlurmRecord {
 public:
  // From what `agent run` wrote. If that is no whole record, it is of a failure with no figures.
  SlurmRecord(const TaskConfig& task, std::string_view written);

  [[nodiscard]] bool came_back() const { return record_.started_at.has_value(); }

  // Slurm's verdict overrides the node's: a task that Slurm ended may well have exited with 0.
  void heed(const SlurmListing& job, std::string_view slurm_errors);
  void overrule(Outcome outcome, std::optional<std::string> error = {});

  [[nodiscard]] const RunRecord& record() const { return record_; }
  // The same, with the fields that say where it ran.
  [[nodiscard]] RunRecord placed(Moment submitted_at, const SlurmPlace& place,
                                 std::optional<PoolSample> pool_sample) const;

 private:
  RunRecord record_;
};

}  // namespace tidemark
