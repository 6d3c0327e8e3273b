#include "measure/tree/series.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace tidemark {
namespace {

// A time within this part of a bucket's width from an edge is on the edge, whatever rounding did.
constexpr double kEdge = 1e-6;

}  // namespace

void Series::Bucket::absorb(const Bucket& other) {
  cpu += other.cpu;
  peaks.raise_to(other.peaks);
}

std::size_t Series::buckets_to_cover(Seconds until) const {
  return static_cast<std::size_t>(std::max(1.0, std::ceil(until / width_ - kEdge)));
}

void Series::merge_neighbours() {
  std::vector<Bucket> merged((buckets_.size() + 1) / 2);
  for (std::size_t i = 0; i < buckets_.size(); ++i) merged[i / 2].absorb(buckets_[i]);
  buckets_ = std::move(merged);
  width_ *= 2;
}

void Series::extend(Seconds until, Seconds cpu, Peaks peaks) {
  if (capacity_ == 0) return;
  until = std::max(until, end_);
  while (buckets_to_cover(until) > capacity_) merge_neighbours();
  buckets_.resize(buckets_to_cover(until));

  // A late reading, as after Ctrl-Z, spans several buckets. Its CPU is spread evenly over them.
  const std::size_t last = buckets_.size() - 1;
  for (auto i = static_cast<std::size_t>(end_ / width_ + kEdge); i < last; ++i) {
    const Seconds edge = width_ * (i + 1);
    const Seconds part = cpu * ((edge - end_) / (until - end_));
    buckets_[i].absorb({part, peaks});
    cpu -= part;
    end_ = edge;
  }
  buckets_[last].absorb({cpu, peaks});
  end_ = until;
}

void Series::raise(Seconds at, Peaks peaks) {
  if (buckets_.empty()) return;
  buckets_[std::min(buckets_to_cover(at), buckets_.size()) - 1].absorb({{}, peaks});
}

std::vector<SeriesPoint> Series::points(Moment started_at) const {
  std::vector<SeriesPoint> points;
  Seconds start{};
  for (const Bucket& bucket : buckets_) {
    const Seconds until = std::min<Seconds>(width_ * (points.size() + 1), end_);
    const double percent = until > start ? 100 * bucket.cpu / (until - start) : 0;
    points.push_back({std::chrono::round<std::chrono::microseconds>(started_at + until),
                      rounded(percent, 10), bucket.peaks.rss, bucket.peaks.memory});
    start = until;
  }
  return points;
}

}  // namespace tidemark
