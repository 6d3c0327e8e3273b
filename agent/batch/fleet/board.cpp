#include "batch/fleet/board.h"

#include <algorithm>

#include "batch/tally.h"

namespace tidemark {
namespace {

constexpr Seconds kSampleFreshness = std::chrono::hours(1);
constexpr std::size_t kMostEndings = 16;

// `done` is what happened at the time `since`, as in "read" or "last heard from".
Freshness freshness(std::string_view done, Moment since, Seconds life, Moment now) {
  const Seconds age = *time_since(since, now);
  std::string message =
      fmt::format("{}{} {} ago.", age > life ? "Stale: " : "", done, format_duration(age));
  message.front() = static_cast<char>(std::toupper(message.front()));
  return {age > life ? AgeState::stale : AgeState::fresh, age, message};
}

Freshness freshness(const Receipt& part, Moment now) {
  return freshness("last heard from", part.received_at, part.life(), now);
}

Freshness absence(std::string_view why) {
  return {AgeState::absent, std::nullopt, fmt::format("Absent: {}.", why)};
}

BatchPool pool_view(Freshness age, Moment collected_at, const PoolReading& reading) {
  const QueueReading queue = reading.queue.value_or(QueueReading());
  if (reading.error)
    age.message += " The query failed: " + *reading.error;
  else if (queue.error)
    age.message += " Its queue is unknown: " + *queue.error;
  if (reading.error && age.state == AgeState::fresh)
    age.state = AgeState::error;  // A stale pool stays stale.
  const auto [fullness, unit] = fullness_of(reading);
  return {std::move(age), {}, {}, collected_at, fullness, unit, queue.idle, reading};
}

// Statuses are anyone's words, so the rare ones are counted together.
Counts endings(const ByName<Count>& counts) {
  Counts kept = Counts::largest(counts, kMostEndings);
  double rest = 0;
  for (const auto& [status, count] : counts) rest += static_cast<double>(count);
  for (const auto& [status, count] : kept) rest -= count;
  if (rest == 0) return kept;
  const auto other = std::ranges::find(kept, "other", &Counts::value_type::first);
  (other != kept.end() ? *other : kept.emplace_back("other", 0)).second.value += rest;
  return kept;
}

std::string pool_message(const std::string& queue, const Attribution& attribution) {
  if (!attribution.pool.empty()) return fmt::format("Draws on {}.", attribution.pool);
  if (queue == kLocalQueue) return "This work waits for this host's own resources.";
  const Evidence evidence = attribution.evidence.value_or(Evidence());
  const Count started = evidence.started.value_or(0);
  if (started == 0) return "None of its workers has started in the last two days.";
  if (const auto& [domain, count] = evidence.domains->front();
      domain.empty() && count == static_cast<double>(started))
    return "Its nodes' names have no domain. Give its pool a queuePrefix.";
  if (*evidence.shared)
    return "Several pools have its nodes' domains. List it in the queues of its pool.";
  return "Its workers do not mostly run in any one pool that is read.";
}

}  // namespace

void Board::configure(const Config& config) {
  settings_ = config.fleet ? config.fleet : std::make_shared<const FleetConfig>();
  reporter_keys_.clear();
  for (const auto& [key, token] : config.web.reporter_tokens) reporter_keys_.insert(key);
}

const ReportParts& Board::parts_of(const std::string& key) const {
  static const ReportParts kNone;
  const auto found = reports_.find(key);
  return found != reports_.end() ? found->second : kNone;
}

template <typename Part>
std::set<std::string> Board::keys_with(Part ReportParts::* part) const {
  std::set<std::string> keys;
  for (const auto& [key, parts] : reports_)
    if (parts.*part) keys.insert(key);
  return keys;
}

HostReportView Board::report(const std::string& key, Moment now) const {
  const auto& last = parts_of(key).report;
  if (!last) return {absence("nothing has been reported"), key};
  return {freshness(*last, now), key, last->received_at};
}

std::vector<HostReportView> Board::reports(Moment now) const {
  std::set<std::string> keys = keys_with(&ReportParts::report);
  keys.insert(reporter_keys_.begin(), reporter_keys_.end());
  std::vector<HostReportView> views;
  views.reserve(keys.size());
  for (const std::string& key : keys) views.push_back(report(key, now));
  return views;
}

std::vector<FleetNode> Board::nodes(std::string_view except, Moment now) const {
  std::set<std::string> names = keys_with(&ReportParts::node);
  names.insert(settings_->observability.expected.begin(), settings_->observability.expected.end());
  std::vector<FleetNode> views;
  for (const std::string& name : names)
    if (const auto& last = parts_of(name).node; name != except)
      views.push_back(last ? FleetNode{freshness(*last, now), last->body, name}
                           : FleetNode{absence("this node has never reported"), {}, name});
  return views;
}

std::set<std::string> Board::pool_names() const {
  std::set<std::string> names = keys_with(&ReportParts::reading);
  for (const BatchPoolConfig& declared : settings_->pools) names.insert(declared.name);
  for (const auto& [name, attribution] : attributions_)
    if (!attribution.pool.empty()) names.insert(attribution.pool);
  return names;
}

std::vector<std::string> Board::queues_of(const std::string& pool) const {
  std::vector<std::string> names;
  for (const auto& [name, attribution] : attributions_)
    if (attribution.pool == pool) names.push_back(name);
  return names;
}

BatchPool Board::describe_read_pool(const std::string& name, Moment now) const {
  const auto& last = parts_of(name).reading;
  if (!last) return {absence("no reading of this pool has arrived")};
  const auto& [collected_at, reading] = last->body;
  const Moment time = collected_at.value_or(last->received_at);
  return pool_view(freshness(reading.error ? "asked" : "read", time, last->life(), now), time,
                   reading);
}

BatchPool Board::describe_sampled_pool(const std::string& name, Moment now) const {
  const PoolSample* newest = nullptr;
  for (const std::string& member : queues_of(name))
    if (const auto found = queues_.find(member);
        found != queues_.end() && found->second.sample &&
        found->second.sample->sampled_at >
            (newest != nullptr ? newest->sampled_at : now - kSampleLife))
      newest = &*found->second.sample;
  if (newest == nullptr)
    return {absence("no job of this pool's queues has carried a sample in three days")};
  const std::string node = newest->node.value_or(Word());
  const std::string done =
      "sampled by job " + newest->job.value_or(Word()) + (node.empty() ? "," : " on " + node + ',');
  BatchPool view = pool_view(freshness(done, newest->sampled_at, kSampleFreshness, now),
                             newest->sampled_at, newest->as_reading());
  view.sample = *newest;
  return view;
}

BatchPool Board::describe_pool(const std::string& name, Moment now) const {
  const auto declared = std::ranges::find(settings_->pools, name, &BatchPoolConfig::name);
  const bool sampled = declared != settings_->pools.end() && declared->source == PoolSource::sample;
  BatchPool view = sampled ? describe_sampled_pool(name, now) : describe_read_pool(name, now);
  view.name = name;
  view.source = sampled ? "sample" : "collector";
  return view;
}

Result<BatchPool> Board::pool(const std::string& name, Moment now) const {
  if (!pool_names().contains(name)) return no_such("pool", name);
  BatchPool view = describe_pool(name, now);
  view.queues = queues_of(name);
  return view;
}

std::vector<BatchPool> Board::pools(Moment now) const {
  std::vector<BatchPool> views;
  for (const std::string& name : pool_names())
    views.emplace_back(describe_pool(name, now)).queues = queues_of(name);
  return views;
}

// One silent source is enough to put the figures in doubt.
Freshness Board::freshness_of_sources(const QueueFacts& queue, Moment now) const {
  const auto expiry = [](const Receipt& heard) { return heard.received_at + heard.life(); };
  const Receipt* first_to_expire = nullptr;
  for (const std::string& source : queue.sources)
    if (const auto& heard = parts_of(source).workers;
        heard && (first_to_expire == nullptr || expiry(*heard) < expiry(*first_to_expire)))
      first_to_expire = &*heard;
  return first_to_expire != nullptr ? freshness(*first_to_expire, now)
                                    : first_hand("From this daemon's own ledger.");
}

QueueWorkers Board::workers(const std::string& queue, Moment now) const {
  const auto found = queues_.find(queue);
  if (found == queues_.end() || found->second.sources.empty())
    return {absence("no worker of this queue has been reported lately")};
  const QueueFacts& facts = found->second;
  return {freshness_of_sources(facts, now),
          facts.waiting,
          time_since(facts.oldest_submission, now),
          facts.running,
          facts.started_last_hour,
          facts.started_last_day,
          facts.median_wait,
          facts.p90_wait,
          endings(facts.ended_last_day)};
}

Result<Queue> Board::queue(const std::string& name, Moment now) const {
  const auto found = attributions_.find(name);
  if (found == attributions_.end()) return no_such("queue", name);
  const Attribution& attribution = found->second;
  return Queue{name,
               attribution.by ? std::optional(describe_pool(attribution.pool, now)) : std::nullopt,
               pool_message(name, attribution), workers(name, now), attribution};
}

std::vector<Queue> Board::queues(Moment now) const {
  std::map<std::string, std::optional<BatchPool>> described{{"", std::nullopt}};
  std::vector<Queue> views;
  for (const auto& [name, attribution] : attributions_) {
    const auto [entry, is_new] = described.try_emplace(attribution.pool);
    if (is_new) entry->second = describe_pool(attribution.pool, now);
    views.push_back({name, entry->second, pool_message(name, attribution), workers(name, now)});
  }
  return views;
}

}  // namespace tidemark
