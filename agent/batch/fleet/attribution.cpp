// The rules by which the Board decides which pool a queue draws on.
#include <algorithm>

#include "batch/fleet/board.h"
#include "batch/tally.h"

namespace tidemark {
namespace {

constexpr Seconds kAttributionLife = std::chrono::hours(6);
constexpr std::size_t kMostEvidenceDomains = 8;

using DomainsByPool = std::map<std::string, std::set<std::string>>;

DomainsByPool domains_of_pools(const PartsByKey& reports) {
  DomainsByPool pools;
  for (const auto& [key, parts] : reports)
    if (parts.domains)
      for (const auto& [domain, count] : parts.domains->body)
        pools[key].insert(domain_of('.' + domain));  // Spelt as a worker's domain is.
  return pools;
}

Evidence listed_by(std::optional<std::string> key) {
  Evidence evidence;
  evidence.listed_by.emplace(std::move(key));
  return evidence;
}

// The configuration's list outranks any report's, and a newer report's an older one's.
Attributions listed_queues(const std::vector<BatchPoolConfig>& pools, const PartsByKey& reports,
                           Moment now) {
  Attributions listed;
  for (const auto& [key, parts] : reports) {
    if (!parts.queues) continue;
    const auto& list = *parts.queues;
    for (const Word& queue : list.body.queues.value_or(std::vector<Word>()))
      if (Attribution& held = listed[queue]; held.built_at < list.received_at)
        held = {list.body.pool, "list", list.received_at, listed_by(key)};
  }
  for (const BatchPoolConfig& pool : pools)
    for (const std::string& queue : pool.queues)
      listed[queue] = {pool.name, "list", now, listed_by(std::nullopt)};
  return listed;
}

std::optional<Attribution> by_prefix(const std::string& queue,
                                     const std::vector<BatchPoolConfig>& pools, Moment now) {
  const auto matched = [&](const BatchPoolConfig& pool) {
    return queue.starts_with(pool.queue_prefix) ? pool.queue_prefix.size() : 0;
  };
  const auto best = std::ranges::max_element(pools, {}, matched);
  if (best == pools.end() || matched(*best) == 0) return std::nullopt;
  return Attribution{best->name, "prefix", now, Evidence{.prefix = best->queue_prefix}};
}

Attribution by_domains(const ByName<Count>& started_by_domain, const DomainsByPool& pools,
                       Moment now) {
  Count started = 0;
  for (const auto& [domain, count] : started_by_domain) started += count;
  Count most = 0;
  std::string leader;
  for (const auto& [pool, domains] : pools) {
    Count in_pool = 0;
    for (const std::string& domain : domains)
      if (const auto found = started_by_domain.find(domain);
          !domain.empty() && found != started_by_domain.end())
        in_pool += found->second;
    if (in_pool >= most) leader = in_pool > most ? pool : "";
    most = std::max(most, in_pool);
  }
  const bool has_majority = most > 0 && most * 5 >= started * 4;
  const bool shared = has_majority && leader.empty();
  if (!has_majority) leader.clear();
  return {leader, unless_empty(leader.empty() ? "" : "domains"), now,
          Evidence{.started = started,
                   .in_pool = most,
                   .shared = shared,
                   .domains = Counts::largest(started_by_domain, kMostEvidenceDomains)}};
}

}  // namespace

void Board::attribute(Moment now) {
  const DomainsByPool domains = domains_of_pools(reports_);
  const auto still_holds = [&](const Attribution& old) {
    return old.by == "domains" && now - old.built_at < kAttributionLife &&
           domains.contains(old.pool);
  };
  Attributions all = listed_queues(settings_->pools, reports_, now);
  for (const auto& [name, facts] : queues_) {
    if (all.contains(name)) continue;
    if (name == kLocalQueue)
      all[name] = {.built_at = now};
    else if (const auto named = by_prefix(name, settings_->pools, now))
      all[name] = *named;
    else if (const auto old = attributions_.find(name);
             old != attributions_.end() && still_holds(old->second))
      all[name] = old->second;
    else
      all[name] = by_domains(facts.started_by_domain, domains, now);
  }
  attributions_ = std::move(all);
}

}  // namespace tidemark
