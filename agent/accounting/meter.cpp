#include "accounting/meter.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace tidemark {

Meter::Meter(std::unique_ptr<Tree> tree, const SeriesOptions& options)
    : tree_(std::move(tree)), interval_(options.interval), series_(interval_, options.history) {}

void Meter::update(Instant time) {
  tree_->update();
  const double intervals = std::floor((time - started_) / interval_);
  if (intervals <= intervals_read_) return;
  intervals_read_ = intervals;
  // A reading can miss a task that dies during it. The next one makes up for that.
  const Reading reading{interval_ * intervals, std::max(tree_->cpu_time(), latest_.cpu),
                        tree_->close_bucket()};
  series_.extend(reading.at, reading.cpu - latest_.cpu, reading.peaks);
  latest_ = reading;
  ++samples_;
}

Instant Meter::next_update() const {
  return std::min(tree_->next_update(), started_ + interval_ * (intervals_read_ + 1));
}

Resources Meter::finish(Instant time) {
  // An only bucket is raised to the peaks below, which saves asking the daemon twice.
  const Peaks last = samples_ > 0 ? tree_->close_bucket() : Peaks();
  Resources resources = tree_->finish();
  const Seconds end = time - started_;
  series_.extend(end, std::max(resources.cpu_total() - latest_.cpu, Seconds::zero()), last);
  // A peak that stood while a bucket was being closed can be in neither that one nor the next.
  series_.raise(resources.max_rss_at.value_or(end), {.rss = resources.max_rss});
  series_.raise(resources.max_memory_at.value_or(end), {.memory = resources.max_memory});
  resources.series = series_.points();
  resources.samples = samples_ + 1;
  resources.suggested_memory = suggest_memory(resources);
  return resources;
}

Bytes suggest_memory(const Resources& resources) {
  const Bytes needed = resources.max_memory + resources.max_mapped + resources.max_page_tables;
  const Bytes suggested = std::max(needed + needed / 10, resources.max_process_rss);
  return (suggested + kMiB - 1) / kMiB * kMiB;
}

}  // namespace tidemark
