// The listeners that report a run to the daemon, to statsd and to a trace.
#pragma once

#include "dag/engine/dag_run.h"
#include "exec/output/background_writer.h"
#include "tidemark/trace.h"

namespace tidemark {

// Writes the run document anew, a line each time, as the run goes.
class RunDocumentFeed final : public RunListener {
 public:
  RunDocumentFeed(const DagRun& run, Fd to) : run_(run), to_(std::move(to)) {}

  void started(TaskIndex /*task*/, const Amounts& /*grant*/) override { stale_at_ = {}; }
  void ended(TaskIndex /*task*/, const RunRecord& /*record*/) override { stale_at_ = {}; }
  void update() override;
  [[nodiscard]] Instant next_update() const override { return std::max(stale_at_, pacer_.due()); }
  void finished() override;

 private:
  void write();

  const DagRun& run_;
  Fd to_;
  BackgroundWriter writer_;
  Pacer pacer_{Seconds(0.25)};
  Instant stale_at_;
};

// Sends each task's start and end to its statsd, under PREFIX.ID.
class StatsdFeed final : public RunListener {
 public:
  explicit StatsdFeed(DagRun& run) : run_(run) {}

  void started(TaskIndex task, const Amounts& grant) override;
  void ended(TaskIndex task, const RunRecord& record) override;

 private:
  void send(TaskIndex task, const RunRecord* record);

  DagRun& run_;
};

class TraceFeed final : public RunListener {
 public:
  explicit TraceFeed(const DagRun& run) : run_(run) {}

  void started(TaskIndex task, const Amounts& grant) override;
  void ended(TaskIndex task, const RunRecord& record) override;
  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  const DagRun& run_;
  Trace trace_;
  std::map<TaskIndex, Amounts> held_;
};

}  // namespace tidemark
