#include "measure/meter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/units.h"
#include "measure/proc/cgroup.h"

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
  if (std::has_single_bit(++samples_)) read_quota();
}

// The tree may be in another cgroup than ours, or have moved to one.
void Meter::read_quota() {
  const std::vector<pid_t> members = tree_->members();
  if (members.empty()) return;
  const auto cgroups = read_file(fmt::format("/proc/{}/cgroup", members.back()));
  if (!cgroups) return;
  limits_.quota = cpu_quota(*cgroups);
  quota_read_ = true;
}

void Meter::complete(ThreadReading& reading, Instant time) const {
  reading.at = time - started_;
  reading.limits.quota = quota_read_ ? limits_.quota : own_cpu_quota();
  reading.limits.grant = limits_.grant;
  if (!reading.limits.affinity) reading.limits.affinity = own_cpu_count();
}

Resources Meter::peek(Instant time) {
  Resources resources = tree_->peek();
  complete(resources.thread_reading, time);
  return resources;
}

Instant Meter::next_update() const {
  return std::min(tree_->next_update(), started_ + interval_ * (intervals_read_ + 1));
}

bool Meter::finish(RunRecord& record, Instant seen_at, RunEnd end) {
  // An only bucket is raised to the peaks below, which saves asking the daemon twice.
  const Peaks last = samples_ > 0 ? tree_->close_bucket() : Peaks();
  Resources& resources = record.resources.emplace(tree_->finish());
  const auto timed = end == RunEnd::of_root ? resources.root_end : resources.tree_end;
  record.duration = std::min(timed.value_or(Seconds::max()), seen_at - started_);
  const Seconds until = record.duration;
  series_.extend(until, std::max(resources.cpu_total() - latest_.cpu, Seconds::zero()), last);
  // A peak that stood while a bucket was being closed can be in neither that one nor the next.
  series_.raise(resources.max_rss_at.value_or(until), {.rss = resources.max_rss});
  series_.raise(resources.max_memory_at.value_or(until), {.memory = resources.max_memory});
  resources.series = series_.points();
  resources.samples = samples_ + 1;
  resources.suggested_memory = suggest_memory(resources);
  complete(resources.thread_reading, started_ + until);
  return timed.has_value();
}

Bytes suggest_memory(const Resources& resources) {
  const Bytes needed = resources.max_memory + resources.max_mapped + resources.max_page_tables;
  const Bytes suggested = std::max(needed + needed / 10, resources.max_process_rss);
  return (suggested + kMiB - 1) / kMiB * kMiB;
}

}  // namespace tidemark
