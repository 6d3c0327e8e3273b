// Runs each task as a Slurm job, as docs/slurm.md describes.
#pragma once

#include "dag/engine/executor.h"
#include "dag/slurm/slurm_submitter.h"

namespace tidemark {

// A pool that holds nothing back, for the dispatcher.
Amounts boundless_pool(const std::vector<TaskConfig>& tasks);

// Refuses tasks that Slurm could never run. Jobs that an earlier run left are cancelled, except
// that with `resuming` a task that starts at once takes its own over.
Result<std::unique_ptr<TaskExecutor>> open_slurm_executor(const SlurmOptions& options,
                                                          const DagConfig& dag, bool resuming);

}  // namespace tidemark
