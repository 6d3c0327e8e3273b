#pragma once

#include <memory>

#include "measure/tree/series.h"
#include "measure/tree/source.h"

namespace tidemark {

// Left to choose, it gives /proc where eBPF cannot load, and its trees say why.
Result<std::unique_ptr<Source>> open_source(const SourceOptions& options);

// Whose end is the end of a run.
enum class RunEnd : std::uint8_t { of_root, of_tree };

// Reads a tree at every interval, and turns it into the figures of a record.
class Meter {
 public:
  Meter(std::unique_ptr<Tree> tree, const SeriesOptions& options);

  Tree& tree() { return *tree_; }

  // Sets the time from which the series counts.
  void start(Instant at) { started_ = at; }
  // The CPUs that a pool has given the run, which bound its allocation.
  void grant(double cpus) { limits_.grant = cpus; }
  // Call it after every wait: for the tree's wake_fd(), or until next_update().
  void update(Instant time);
  [[nodiscard]] Instant next_update() const;

  // As of the last reading.
  [[nodiscard]] const Reading& latest() const { return latest_; }
  [[nodiscard]] const Series& series() const { return series_; }
  // Once it has finished: how many of the tree's events did not fit in the ring.
  [[nodiscard]] Count lost_events() const { return lost_events_; }

  // Sets the record's resources and its duration. That is up to the end as the kernel has timed it,
  // and then the result is true; or else up to `seen_at`, when we came to see it.
  bool finish(RunRecord& record, Instant seen_at, RunEnd end);
  // The threads and processes as they stand.
  TreeUsage peek(Instant time);

 private:
  void read_quota();
  void complete(ThreadReading& reading, Instant time) const;

  std::unique_ptr<Tree> tree_;
  Seconds interval_;
  Series series_;
  Instant started_;
  double intervals_read_ = 0;
  Count samples_ = 0;
  Count lost_events_ = 0;
  Reading latest_;
  CpuLimits limits_;
  bool quota_read_ = false;
};

// What to ask a scheduler for, in whole MiB.
Bytes suggest_memory(const Resources& used);

}  // namespace tidemark
