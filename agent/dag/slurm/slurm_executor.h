// Runs each task as a Slurm job, as docs/slurm.md describes.
#pragma once

#include <map>
#include <memory>

#include "dag/engine/dag_run.h"
#include "dag/engine/executor.h"
#include "dag/slurm/slurm_submitter.h"
#include "tidemark/trace.h"

namespace tidemark {

// A pool that holds nothing back, for the dispatcher.
Amounts boundless_pool(const std::vector<TaskConfig>& tasks);

// Refuses tasks that Slurm could never run. Jobs that an earlier run left are cancelled, except
// that with `resuming` a task that starts at once takes its own over.
Result<std::unique_ptr<TaskExecutor>> open_slurm_executor(const SlurmOptions& options,
                                                          const DagConfig& dag, bool resuming);

// When tasks really ran on a cluster, as their records tell, and not when the runner heard of it.

// At the end it replaces the run's timeline, in which a pending job holds its grant too.
class SlurmTimeline final : public RunListener {
 public:
  explicit SlurmTimeline(DagRun& run) : run_(run) {}

  void started(TaskIndex task, const Amounts& grant) override { held_[task] = grant; }
  void ended(TaskIndex task, const RunRecord& record) override;
  void finished() override;

  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  DagRun& run_;
  Trace trace_;
  std::map<TaskIndex, Amounts> held_;
};

}  // namespace tidemark
