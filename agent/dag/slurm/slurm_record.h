// The record of a task that ran, or was meant to run, on a node.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/dag.h"
#include "dag/slurm/job_folders.h"
#include "dag/slurm/slurm_client.h"
#include "model/json.h"

namespace tidemark {

class SlurmRecord {
 public:
  // From what `agent run` wrote. If that is no whole record, it is of a failure with no figures.
  SlurmRecord(const TaskConfig& task, std::string_view written);

  [[nodiscard]] bool came_back() const { return came_back_; }

  // Slurm's verdict overrides the node's: a task that Slurm ended may well have exited with 0.
  void heed(const SlurmListing& job, std::string_view slurms_words);
  void overrule(Outcome outcome, std::optional<std::string> error = {});

  // The fields that a runner acts on, without the lists.
  [[nodiscard]] const RunRecord& summary() const { return summary_; }
  // All of it, and where it ran.
  [[nodiscard]] std::string text(std::chrono::system_clock::time_point submitted_at,
                                 const SlurmPlace& place, const Json& pool_sample) const;

 private:
  RunRecord summary_;
  Json whole_;
  bool came_back_ = false;
};

}  // namespace tidemark
