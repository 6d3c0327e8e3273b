#include "daemon/admission/pool_view.h"

#include <algorithm>

#include "daemon/peer.h"

namespace tidemark {
namespace {

double seconds_waited(const Claim& claim) {
  const auto until = claim.grant.granted_at.value_or(std::chrono::system_clock::now());
  return std::max(Seconds(until - claim.grant.asked_at).count(), 0.0);
}

Json describe_resources(const ClaimBook& book) {
  const PoolTerms& terms = book.terms();
  const Amounts allocated = book.allocated();
  const Amounts wanted = book.wanted();
  Json resources = Json::object();
  for (const auto& [name, capacity] : terms.capacities)
    resources[name] = {{"capacity", capacity},
                       {"allocated", allocated.at(name)},
                       {"available", std::max<Amount>(capacity - allocated.at(name), 0)},
                       {"wanted", wanted.at(name)},
                       {"quota", terms.quota.contains(name) ? Json(terms.quota.at(name)) : Json()}};
  return resources;
}

Json describe_claim(const Claim& claim, uid_t viewer) {
  const bool open = is_trusted(viewer) || viewer == claim.claimant.owner;
  Json json{{"label", open ? Json(claim.label) : Json()},
            {"owner", open ? Json(claim.claimant.owner) : Json()},
            {"pid", open ? Json(claim.claimant.process.pid) : Json()}};
  json.update(to_json(claim.grant));
  json["wait_seconds"] = seconds_waited(claim);
  return json;
}

}  // namespace

Json describe_pool(const ClaimBook& book, uid_t viewer) {
  Json holders = Json::array();
  Json waiters = Json::array();
  for (const auto& [ticket, claim] : book.claims()) {
    Json& entry = (claim.granted() ? holders : waiters).emplace_back(describe_claim(claim, viewer));
    if (!claim.granted()) entry["why"] = book.why_waiting(ticket);
  }
  return {{"resources", describe_resources(book)},
          {"holders", std::move(holders)},
          {"waiters", std::move(waiters)}};
}

void add_pool_gauges(const ClaimBook& book, Exposition& out) {
  const auto by_resource = [&](const char* name, const char* help, const Amounts& amounts) {
    out.family(name, MetricType::Gauge, help);
    for (const auto& [resource, amount] : amounts)
      out.add(static_cast<double>(amount), {{"resource", resource}});
  };
  by_resource("pool_capacity", "What the pool has.", book.terms().capacities);
  by_resource("pool_allocated", "What is granted.", book.allocated());
  by_resource("pool_wanted", "What the waiters ask for.", book.wanted());

  double holders = 0;
  double waiters = 0;
  double oldest = 0;
  for (const auto& [ticket, claim] : book.claims()) {
    ++(claim.granted() ? holders : waiters);
    if (!claim.granted()) oldest = std::max(oldest, seconds_waited(claim));
  }
  out.single("pool_holders", MetricType::Gauge, "Claims that are granted.", holders);
  out.single("pool_waiters", MetricType::Gauge, "Claims that wait.", waiters);
  out.single("pool_oldest_wait_seconds", MetricType::Gauge, "The longest wait that still goes on.",
             oldest);
}

}  // namespace tidemark
