// A task, as Slurm is asked for it.
#pragma once

#include "dag/engine/executor.h"

namespace tidemark {

// What Slurm must set aside. A resource that it has no word for is a licence.
Arguments sbatch_options(const TaskConfig& task, const Amounts& grant);

// What to ask for when Slurm refuses memory that was learned or raised: the most that a node has,
// or else an eighth less, down to what is declared. Nothing if there is no less to ask for.
std::optional<Amount> less_memory(const Launch& launch, Amount largest_node_mb);

// The task's command inside `agent run`, which keeps its limits and writes its record.
Arguments measured_command(const Launch& launch, const std::string& agent,
                           const std::string& record_path);

// A job's name is this and then something unique. It changes with the task's id and command.
std::string job_name_stem(const TaskConfig& task);

}  // namespace tidemark
