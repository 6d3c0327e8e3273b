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

  void started(TaskIndex task, const Amounts& /*grant*/) override { send(task, nullptr); }
  void ended(TaskIndex task, const RunRecord& record) override { send(task, &record); }

 private:
  void send(TaskIndex task, const RunRecord* record);

  DagRun& run_;
};

// Keeps a trace of when the runner started each task, and saw it end.
class TraceFeed : public RunListener {
 public:
  explicit TraceFeed(DagRun& run) : run_(run) {}

  void started(TaskIndex task, const Amounts& grant) override;
  void ended(TaskIndex task, const RunRecord& record) override;
  [[nodiscard]] const Trace& trace() const { return trace_; }

 protected:
  void add_start(TaskIndex task, Seconds time);
  void add_end(TaskIndex task, const RunRecord& record, Seconds time);

  DagRun& run_;
  Trace trace_;
  std::map<TaskIndex, Amounts> held_;
};

// Keeps a trace of when tasks really ran on a cluster, as their records tell. At the end, that
// replaces the run's timeline, in which a pending job holds its grant too.
class SlurmTimeline final : public TraceFeed {
 public:
  using TraceFeed::TraceFeed;

  void started(TaskIndex task, const Amounts& grant) override { held_[task] = grant; }
  void ended(TaskIndex task, const RunRecord& record) override;
  void finished() override;
};

}  // namespace tidemark
