#pragma once

#include <memory>

#include "measure/tree/series.h"
#include "measure/tree/source.h"

namespace tidemark {

struct SeriesOptions {
  static constexpr Seconds kShortestInterval{0.1};
  static constexpr std::size_t kLongestHistory = 2000;

  Seconds interval{1};
  std::size_t history = 240;  // With 0 there is no series.
};

struct Reading {
  Seconds at{};
  Seconds cpu{};  // Since the start.
  Peaks peaks;    // Since the reading before.
};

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

  // Sets the record's resources and its duration. That is up to the end as the kernel has timed it,
  // and then the result is true; or else up to `seen_at`, when we came to see it.
  bool finish(RunRecord& record, Instant seen_at, RunEnd end);
  // The threads and processes as they stand.
  Resources peek(Instant time);

 private:
  void read_quota();
  void complete(ThreadReading& reading, Instant time) const;

  std::unique_ptr<Tree> tree_;
  Seconds interval_;
  Series series_;
  Instant started_;
  double intervals_read_ = 0;
  Count samples_ = 0;
  Reading latest_;
  CpuLimits limits_;
  bool quota_read_ = false;
};

// What to ask a scheduler for, in whole MiB.
Bytes suggest_memory(const Resources& resources);

}  // namespace tidemark
