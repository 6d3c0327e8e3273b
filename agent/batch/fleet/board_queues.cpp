// The board's views of queues.
#include <cmath>

#include "batch/fleet/board.h"
#include "batch/fleet/freshness.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostEndings = 16;

Json wait_seconds(std::optional<double> wait) {
  return wait ? Json(std::round(*wait * 1000) / 1000) : Json();
}

// Statuses are anyone's words, so the rare ones are counted together.
Json endings(const ByName<Count>& counts) {
  Json kept = largest_counts(counts, kMostEndings);
  Count rest = 0;
  for (const auto& [status, count] : counts) rest += count;
  for (const Json& count : kept) rest -= count.get<Count>();
  if (rest > 0) kept["other"] = kept.value("other", Count()) + rest;
  return kept;
}

Json worker_figures(const QueueFacts& queue, double now) {
  return {{"waiting", queue.waiting},
          {"oldest_waiting_seconds", seconds_since(queue.oldest_submission, now)},
          {"running", queue.running},
          {"started_last_hour", queue.started_last_hour},
          {"started_last_day", queue.started_last_day},
          {"median_wait_seconds", wait_seconds(queue.median_wait)},
          {"p90_wait_seconds", wait_seconds(queue.p90_wait)},
          {"ended_last_day", endings(queue.ended_last_day)}};
}

std::string pool_message(const std::string& queue, const Attribution& attribution) {
  if (!attribution.pool.empty()) return fmt::format("Draws on {}.", attribution.pool);
  if (queue == kLocalQueue) return "This work waits for this host's own resources.";
  const Json& started = json_field(attribution.evidence, "started");
  if (started == 0) return "None of its workers has started in the last two days.";
  if (json_field(attribution.evidence, "domains", "") == started)
    return "Its nodes' names have no domain. Give its pool a queuePrefix.";
  if (json_field(attribution.evidence, "shared") == true)
    return "Several pools have its nodes' domains. List it in the queues of its pool.";
  return "Its workers do not mostly run in any one pool that is read.";
}

}  // namespace

// One silent source is enough to put the figures in doubt.
Json Board::freshness_of_sources(const QueueFacts& queue, double now) const {
  const auto expiry = [](const ReportPart& heard) { return heard.received_at + life_of(heard); };
  const ReportPart* first_to_expire = nullptr;
  for (const std::string& source : queue.sources)
    if (const ReportPart* heard = part(source, "workers");
        heard != nullptr &&
        (first_to_expire == nullptr || expiry(*heard) < expiry(*first_to_expire)))
      first_to_expire = heard;
  return first_to_expire != nullptr ? freshness(*first_to_expire, now)
                                    : liveness("From this daemon's own ledger.");
}

Json Board::workers(const std::string& queue, double now) const {
  if (const auto found = queues_.find(queue);
      found != queues_.end() && !found->second.sources.empty()) {
    Json view = freshness_of_sources(found->second, now);
    view.update(worker_figures(found->second, now));
    return view;
  }
  Json view = absence("no worker of this queue has been reported lately");
  const Json figures = worker_figures({}, now);
  for (const auto& figure : figures.items()) view[figure.key()] = nullptr;
  return view;
}

Json Board::describe_queue(const std::string& name, Json pool, double now) const {
  return {{"name", name},
          {"pool", std::move(pool)},
          {"pool_message", pool_message(name, attributions_.at(name))},
          {"workers", workers(name, now)}};
}

Json Board::queue(const std::string& name, double now) const {
  const auto found = attributions_.find(name);
  if (found == attributions_.end()) return nullptr;
  const auto& [pool_name, by, built_at, evidence] = found->second;
  Json view = describe_queue(name, by.empty() ? Json() : describe_pool(pool_name, now), now);
  view["attribution"] = {{"by", by.empty() ? Json() : Json(by)},
                         {"built_at", iso_time(built_at)},
                         {"evidence", evidence}};
  return view;
}

Json Board::queues(double now) const {
  std::map<std::string, Json> described{{"", nullptr}};
  Json views = Json::array();
  for (const auto& [name, attribution] : attributions_) {
    const auto [entry, is_new] = described.try_emplace(attribution.pool);
    if (is_new) entry->second = describe_pool(attribution.pool, now);
    views.push_back(describe_queue(name, entry->second, now));
  }
  return views;
}

}  // namespace tidemark
