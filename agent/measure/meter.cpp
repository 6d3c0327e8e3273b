#include "measure/meter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/files.h"
#include "measure/ebpf/ebpf_source.h"
#include "measure/proc/node_counters.h"
#include "measure/proc/proc_source.h"
#include "measure/verdict/breakdown.h"

namespace tidemark {

Result<std::unique_ptr<Source>> open_source(const SourceOptions& options) {
  if (options.choice == SourceChoice::proc)
    return open_proc_source("sampled from /proc, as asked; drop --source proc for exact figures");
  auto ebpf = open_ebpf_source(options);
  if (ebpf) return ebpf;
  const std::string why =
      options.daemon_refusal.empty() ? ebpf.error().message : options.daemon_refusal;
  if (options.choice == SourceChoice::ebpf) return fail("{}", why);
  return open_proc_source("sampled from /proc: " + why);
}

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

TreeUsage Meter::peek(Instant time) {
  TreeUsage resources = tree_->peek();
  complete(resources.thread_reading, time);
  return resources;
}

Instant Meter::next_update() const {
  return std::min(tree_->next_update(), started_ + interval_ * (intervals_read_ + 1));
}

bool Meter::finish(RunRecord& record, Instant seen_at, RunEnd end) {
  // A run of one bucket gets its peaks from the totals below, which saves asking the daemon twice.
  const Peaks last = samples_ > 0 ? tree_->close_bucket() : Peaks();
  TreeUsage used = tree_->finish();
  const auto timed = end == RunEnd::of_root ? used.root_end : used.tree_end;
  const Seconds until = std::min(timed.value_or(Seconds::max()), seen_at - started_);
  record.end_after(until);
  series_.extend(until, std::max(used.cpu_total() - latest_.cpu, Seconds::zero()), last);
  // A peak that stood while a bucket was being closed may be missing from it and from the next.
  series_.raise(used.max_rss_at_seconds.value_or(until), {.rss = *used.max_rss_bytes});
  series_.raise(used.max_memory_at_seconds.value_or(until), {.memory = *used.max_memory_bytes});
  complete(used.thread_reading, started_ + until);
  lost_events_ = used.lost_events;

  used.exact = used.inexact_reasons.empty();
  used.cpu_total_seconds = used.cpu_total();
  used.suggested_memory_bytes = suggest_memory(used);
  used.samples = samples_ + 1;
  used.series = series_.points(*record.started_at);
  used.workers = describe_workers(span_between({}, used.thread_reading));
  record.resources = std::move(static_cast<Resources&>(used));
  return timed.has_value();
}

Bytes suggest_memory(const Resources& used) {
  const Bytes needed = used.max_memory_bytes.value_or(0) + used.max_mapped_bytes.value_or(0) +
                       used.max_page_table_bytes.value_or(0);
  const Bytes suggested = std::max(needed + needed / 10, used.max_process_rss_bytes.value_or(0));
  return (suggested + kMiB - 1) / kMiB * kMiB;
}

}  // namespace tidemark
