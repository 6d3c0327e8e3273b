#include "batch/tally.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostDomains = 24;
constexpr std::size_t kMostSlotStates = 64;
constexpr std::size_t kMostBusiest = 10;

std::optional<double> earlier(std::optional<double> one, std::optional<double> other) {
  return one && (!other || *one < *other) ? one : other;
}

// Equals stay in the order of their names.
template <typename Value, typename Size>
auto largest(const ByName<Value>& all, std::size_t most, Size size) {
  std::vector<std::pair<std::string, Value>> entries(all.begin(), all.end());
  std::erase_if(entries, [&](const auto& entry) { return size(entry.second) == 0; });
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const auto& entry) { return size(entry.second); });
  entries.resize(std::min(entries.size(), most));
  return entries;
}

Json queue_json(const QueueTally& queue, double now) {
  const auto size = [](const JobTally& jobs) { return jobs.running + jobs.idle + jobs.held; };
  Json busiest = Json::array();
  for (const auto& [name, jobs] : largest(queue, kMostBusiest, size))
    busiest.push_back({{"name", printable(name, 256)},
                       {"running", jobs.running},
                       {"idle", jobs.idle},
                       {"held", jobs.held}});
  const JobTally all = sum_of(queue);
  return {{"running", all.running},
          {"idle", all.idle},
          {"held", all.held},
          {"oldest_idle_seconds", seconds_since(all.oldest_idle, now)},
          {"busiest", busiest}};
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

Json largest_counts(const ByName<Count>& counts, std::size_t most) {
  Json object = Json::object();
  for (const auto& [name, count] : largest(counts, most, std::identity()))
    object[printable(name, 256)] = count;
  return object;
}

Json fraction_of(Count part, Count whole) {
  return whole == 0 ? Json() : Json(static_cast<double>(part) / static_cast<double>(whole));
}

Json seconds_since(std::optional<double> time, double now) {
  return time ? Json(std::round(std::max(now - *time, 0.0) * 1000) / 1000) : Json();
}

Json slots_json(const SlotTally& slots) {
  return {{"total", slots.total()},
          {"claimed", slots.claimed},
          {"unclaimed", slots.unclaimed},
          {"by_state", largest_counts(slots.by_state, kMostSlotStates)}};
}

Json reading_json(std::string_view scheduler, const Result<SlotTally>& slots,
                  const Result<QueueTally>& queue, double now) {
  Json reading{{"scheduler", scheduler}, {"unit", scheduler == "slurm" ? "nodes" : "slots"}};
  if (!slots) reading["error"] = slots.error().message;
  const bool has_cores = slots && slots->cores_known;
  reading["slots"] = slots ? slots_json(*slots) : Json();
  reading["cores"] =
      has_cores ? Json{{"total", slots->cores}, {"claimed", slots->claimed_cores}} : Json();
  reading["claimed_fraction"] = slots ? fraction_of(slots->claimed, slots->total()) : Json();
  reading["claimed_core_fraction"] =
      has_cores ? fraction_of(slots->claimed_cores, slots->cores) : Json();
  reading["partitionable"] = slots ? Json(slots->partitionable) : Json();
  reading["queue"] = queue ? queue_json(*queue, now) : Json{{"error", queue.error().message}};
  reading["machine_domains"] =
      slots ? largest_counts(slots->machines_by_domain, kMostDomains) : Json();
  return reading;
}

}  // namespace tidemark
