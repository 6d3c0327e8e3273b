// A task, as Slurm is asked for it.
#pragma once

#include "dag/executor.h"

namespace tidemark {

// As an amount of memory_mb.
inline constexpr Amount kAllOfANode = -1;

// What Slurm must set aside. A resource that it has no word for is a licence.
Arguments sbatch_options(const TaskConfig& task, const Amounts& grant);

// The task's command inside `agent run`, which keeps its limits and writes its record.
Arguments measured_command(const Launch& launch, const std::string& agent,
                           const std::string& record_path);

// A job's name is this and then something unique. It changes with the task's id and command.
std::string job_name_stem(const TaskConfig& task);

}  // namespace tidemark
