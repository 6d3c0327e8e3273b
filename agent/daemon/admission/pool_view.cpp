#include "daemon/admission/claim_book.h"
#include "daemon/router.h"

namespace tidemark {
namespace {

Seconds time_waited(const PoolGrant& grant) {
  return std::max(grant.granted_at.value_or(wall_clock()) - grant.asked_at, Seconds::zero());
}

ClaimView describe_claim(const Claim& claim, uid_t viewer) {
  ClaimView view{claim.grant};
  if (is_trusted(viewer) || viewer == claim.owner)
    view = {claim.grant, claim.label, claim.owner, claim.process.pid};
  view.wait_seconds = time_waited(claim.grant);
  return view;
}

}  // namespace

PoolView describe_pool(const ClaimBook& book, uid_t viewer) {
  const PoolTerms& terms = book.terms();
  const Amounts allocated = book.allocated();
  const Amounts wanted = book.wanted();
  PoolView pool;
  for (const auto& [name, capacity] : terms.capacities)
    pool.resources[name] = {
        capacity, allocated.at(name), std::max<Amount>(capacity - allocated.at(name), 0),
        wanted.at(name),
        terms.quota.contains(name) ? std::optional(terms.quota.at(name)) : std::nullopt};
  for (const auto& [ticket, claim] : book.claims()) {
    ClaimView& view =
        (claim.granted() ? pool.holders : pool.waiters).emplace_back(describe_claim(claim, viewer));
    if (!claim.granted()) view.why = book.why_waiting(ticket);
  }
  return pool;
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
  Seconds oldest{};
  for (const auto& [ticket, claim] : book.claims()) {
    ++(claim.granted() ? holders : waiters);
    if (!claim.granted()) oldest = std::max(oldest, time_waited(claim.grant));
  }
  out.single("pool_holders", MetricType::Gauge, "Claims that are granted.", holders);
  out.single("pool_waiters", MetricType::Gauge, "Claims that wait.", waiters);
  out.single("pool_oldest_wait_seconds", MetricType::Gauge, "The longest wait that still goes on.",
             oldest.count());
}

}  // namespace tidemark
