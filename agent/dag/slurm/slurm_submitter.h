// Makes the command lines by which tasks go to Slurm.
#pragma once

#include "dag/engine/executor.h"
#include "dag/slurm/job_folders.h"
#include "exec/spawn.h"

namespace tidemark {

struct SlurmOptions {
  std::string folder;        // Holds the jobs' folders.
  std::string agent;         // Where the nodes find `agent`.
  Arguments sbatch_options;  // After ours, and so with the last word on resources.
  std::size_t most_jobs = 100;
  std::optional<User> user;
};

// The options that ask Slurm for a grant. A resource that Slurm has no word for is a licence.
Arguments sbatch_options(const TaskConfig& task, const Amounts& grant);

// What to ask for when Slurm refuses memory that was learned or raised: the most that a node has,
// or else an eighth less, down to what is declared. Nothing if there is no less to ask for.
std::optional<Amount> less_memory(const Launch& launch, Amount largest_node_mb);

// The start of a job's name, which changes with the task's id and command.
std::string job_name_stem(const TaskConfig& task);

class SlurmSubmitter {
 public:
  explicit SlurmSubmitter(SlurmOptions options);

  // Asks Slurm whether it could ever run these tasks. An outage refuses nothing.
  [[nodiscard]] Status check(const std::vector<TaskConfig>& tasks) const;
  // Waits for Slurm's answer. Gives 0 if Slurm does not tell.
  [[nodiscard]] Amount largest_node_mb() const;

  [[nodiscard]] Result<Command> sbatch(const Launch& launch, const std::string& job,
                                       const SlurmJobFolders& folders) const;
  [[nodiscard]] Command squeue() const;
  [[nodiscard]] Command scancel(const Arguments& ids) const;

 private:
  [[nodiscard]] Status try_request(Arguments arguments) const;
  [[nodiscard]] Command client(Arguments arguments, Variables variables = {}) const;
  [[nodiscard]] Arguments sbatch_for(const TaskConfig& task, const Amounts& grant) const;

  SlurmOptions options_;
};

}  // namespace tidemark
