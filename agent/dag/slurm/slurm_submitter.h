// Makes the command lines by which tasks go to Slurm.
#pragma once

#include "dag/engine/executor.h"
#include "dag/slurm/job_folders.h"
#include "exec/spawn.h"

namespace tidemark {

struct SlurmOptions {
  std::string folder;        // For the spool.
  std::string agent;         // Where the nodes find `agent`.
  Arguments sbatch_options;  // After ours, and so with the last word on resources.
  std::size_t most_jobs = 100;
  std::optional<User> user;
};

class SlurmSubmitter {
 public:
  explicit SlurmSubmitter(SlurmOptions options);

  // Asks Slurm whether it could ever run these. An outage refuses nothing.
  [[nodiscard]] Status check(const std::vector<TaskConfig>& tasks) const;
  // 0 if Slurm does not tell. It waits for the answer.
  [[nodiscard]] Amount largest_node_mb() const;

  [[nodiscard]] Result<Command> sbatch(const Launch& launch, const std::string& job,
                                       const SlurmSpool& spool) const;
  [[nodiscard]] Command squeue() const;
  [[nodiscard]] Command scancel(const Arguments& ids) const;

 private:
  [[nodiscard]] Status try_request(Arguments arguments) const;
  [[nodiscard]] Command client(Arguments arguments) const;
  [[nodiscard]] Arguments sbatch_for(const TaskConfig& task, const Amounts& grant) const;

  SlurmOptions options_;
};

}  // namespace tidemark
