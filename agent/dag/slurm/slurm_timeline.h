// When tasks really ran on a cluster, as their records tell, and not when the runner heard of it.
#pragma once

#include <map>

#include "dag/engine/dag_run.h"
#include "tidemark/trace.h"

namespace tidemark {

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
