#pragma once

#include <vector>

#include "model/usage.h"

namespace tidemark {

// CPU and memory over a run of any length, in a bounded number of buckets of one width.
// When they run out, neighbours merge and the width doubles. CPU is averaged; peaks are kept.
class Series {
 public:
  Series(Seconds interval, std::size_t capacity) : width_(interval), capacity_(capacity) {}

  // Covers the time from the previous call up to `until`, in which the tree used `cpu`.
  void extend(Seconds until, Seconds cpu, Peaks peaks);
  // Makes the bucket that holds the time `at` at least this high.
  void raise(Seconds at, Peaks peaks);

  [[nodiscard]] std::vector<SeriesPoint> points(Moment started_at = {}) const;

 private:
  struct Bucket {
    Seconds cpu{};
    Peaks peaks;
    void absorb(const Bucket& other);
  };

  [[nodiscard]] std::size_t buckets_to_cover(Seconds until) const;
  void merge_neighbours();

  Seconds width_;
  std::size_t capacity_;
  Seconds end_{};
  std::vector<Bucket> buckets_;
};

}  // namespace tidemark
