#pragma once

#include <set>

#include "daemon/exposition.h"
#include "model/pool.h"
#include "model/record.h"
#include "tidemark/allocator.h"

namespace tidemark {

// Within one boot it names one process for good.
struct ProcessIdentity {
  pid_t pid = 0;
  std::uint64_t start_ticks = 0;

  auto operator<=>(const ProcessIdentity&) const = default;
};
JSON_ROW(ProcessIdentity, pid, start_ticks)

struct Claimant {
  uid_t owner = 0;
  ProcessIdentity process;

  auto operator<=>(const Claimant&) const = default;
};
JSON_FIELDS(Claimant, owner, process)

struct Claim : Claimant {
  Count id = 0;  // The claimant's name for it.
  bool under_quota = false;
  std::string label;
  PoolGrant grant;
  ProcessIdentity root;  // Of the command, once that has started.

  [[nodiscard]] bool granted() const { return grant.granted_at.has_value(); }
};
JSON_EXTENDS(Claim, (Claimant), id, under_quota, label, grant, root)

struct PoolTerms {
  Amounts capacities;
  Amounts quota;
  std::vector<std::string> gpus;  // One name for each.

  bool operator==(const PoolTerms&) const = default;
};

// Who holds what, and who is next. It knows of no process and reads no clock.
//
// A claim under a quota first gets its share of an allocator that is its user's own, and only then
// joins the common line. So a user who is over the quota holds up nobody.
class ClaimBook {
 public:
  using Ticket = Allocator::Ticket;

  // Holders keep what they have. Gives the waiters that can no longer be met, to be removed.
  std::vector<Ticket> set_terms(PoolTerms terms);

  // A claim that is granted already is taken as it is, whether it fits or not.
  Checked<Ticket> add(Claim claim);
  void set_root(Ticket ticket, ProcessIdentity root) { claims_.at(ticket).root = root; }
  void remove(Ticket ticket);
  // Grants all that can be. Call it after any change.
  std::vector<Ticket> settle(Moment time);

  // In order of arrival.
  [[nodiscard]] const std::map<Ticket, Claim>& claims() const { return claims_; }
  [[nodiscard]] std::string why_waiting(Ticket ticket) const;
  [[nodiscard]] const PoolTerms& terms() const { return terms_; }
  // The most that one claim can get.
  [[nodiscard]] Amounts ceiling(bool under_quota) const;
  // Each has every resource of the pool.
  [[nodiscard]] Amounts allocated() const { return common_.allocated(); }
  [[nodiscard]] Amounts wanted() const;

 private:
  [[nodiscard]] Amounts limited_part(const Claim& claim) const;
  Checked<void> enter(Ticket ticket, const Claim& claim);
  void grant(Claim& claim, Moment time);

  PoolTerms terms_;
  Allocator common_{Amounts()};
  std::map<uid_t, Allocator> shares_;
  std::map<Ticket, Claim> claims_;
  std::set<std::string> busy_gpus_;
  Ticket next_ticket_ = 1;
};

// The pool as the API and Prometheus show it.

// Whose the other claims are is hidden from a viewer who is not trusted.
PoolView describe_pool(const ClaimBook& book, uid_t viewer);

void add_pool_gauges(const ClaimBook& book, Exposition& out);

}  // namespace tidemark
