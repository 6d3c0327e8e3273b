#pragma once

#include "measure/tree/series.h"
#include "measure/tree/source.h"

namespace tidemark {

// With SourceChoice::automatic, falls back to /proc if eBPF cannot load. The trees then say why.
Result<std::unique_ptr<Source>> open_source(const SourceOptions& options);

// Whether a run ends with its root process, or with the last process of its tree.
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
  // How many of the tree's events did not fit in the ring buffer. finish() sets this.
  [[nodiscard]] Count lost_events() const { return lost_events_; }

  // Sets the record's resources and duration, and says whether the kernel timed the run's end.
  // If the kernel did not, the duration lasts until `seen_at`, when the caller noticed the end.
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
