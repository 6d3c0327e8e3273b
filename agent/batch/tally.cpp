#include "batch/tally.h"

#include <algorithm>

#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostDomains = 24;
constexpr std::size_t kMostBusiest = 10;

std::optional<Moment> earlier(std::optional<Moment> one, std::optional<Moment> other) {
  return one && (!other || *one < *other) ? one : other;
}

JobCounts counts_of(const JobTally& jobs) { return {jobs.running, jobs.idle, jobs.held}; }

QueueReading queue_reading(const QueueTally& queue, Moment now) {
  const JobTally all = sum_of(queue);
  const auto size = [](const auto& entry) {
    return entry.second.running + entry.second.idle + entry.second.held;
  };
  std::vector<std::pair<std::string, JobTally>> ranked(queue.begin(), queue.end());
  std::ranges::stable_sort(ranked, std::greater(), size);
  ShortList<Submitter> busiest;
  for (const auto& entry : ranked)
    if (size(entry) > 0 && busiest.size() < kMostBusiest)
      busiest.push_back({counts_of(entry.second), printable(entry.first, 256)});
  return {counts_of(all), {}, seconds_since(all.oldest_idle, now), busiest};
}

}  // namespace

Count SlotTally::total() const {
  Count sum = 0;
  for (const auto& [state, count] : by_state) sum += count;
  return sum;
}

void SlotTally::add_machine(std::string_view host) {
  if (const std::string domain = domain_of(host); !domain.empty()) ++machines_by_domain[domain];
}

void JobTally::add(const JobTally& other) {
  running += other.running;
  idle += other.idle;
  held += other.held;
  running_nodes += other.running_nodes;
  pending_nodes += other.pending_nodes;
  oldest_idle = earlier(oldest_idle, other.oldest_idle);
  oldest_pending = earlier(oldest_pending, other.oldest_pending);
}

JobTally sum_of(const QueueTally& queue) {
  JobTally sum;
  for (const auto& [name, jobs] : queue) sum.add(jobs);
  return sum;
}

std::string domain_of(std::string_view host) {
  host = trim(host.substr(host.rfind('@') + 1));  // As in slot1@node.example.org.
  if (host.ends_with('.')) host.remove_suffix(1);
  const auto dot = host.find('.');
  const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos ||
                          host.find(':') != std::string_view::npos;
  if (dot == std::string_view::npos || is_address) return {};
  return lower_case(host.substr(dot + 1));
}

std::optional<Seconds> time_since(std::optional<Moment> time, Moment now) {
  if (!time) return std::nullopt;
  return std::chrono::round<std::chrono::milliseconds>(std::max(now - *time, Seconds::zero()));
}

std::optional<Figure> seconds_since(std::optional<Moment> time, Moment now) {
  return time ? std::optional<Figure>(time_since(time, now)->count()) : std::nullopt;
}

SlotCounts slot_counts(const SlotTally& slots) {
  return {slots.total(), slots.claimed, slots.unclaimed,
          Counts::largest(slots.by_state, kMostPostedItems)};
}

PoolReading pool_reading(const std::string& scheduler, const Result<SlotTally>& slots,
                         const Result<QueueTally>& queue, Moment now) {
  PoolReading reading{
      .scheduler = scheduler,
      .unit = Label(scheduler == "slurm" ? "nodes" : "slots"),
      .queue = queue ? queue_reading(*queue, now) : QueueReading{{}, queue.error().message}};
  if (!slots) {
    reading.error = slots.error().message;
    return reading;
  }
  reading.slots = slot_counts(*slots);
  if (slots->cores_known) reading.cores = {slots->cores, slots->claimed_cores};
  reading.partitionable = slots->partitionable;
  reading.machine_domains = Counts::largest(slots->machines_by_domain, kMostDomains);
  reading.add_fractions();
  return reading;
}

}  // namespace tidemark
