// The claims on the daemon's pool, and the file that keeps them across a restart.
#pragma once

#include <array>
#include <set>

#include "base/files.h"
#include "model/pool.h"
#include "tidemark/allocator.h"

namespace tidemark {

// Names one process for the whole of a boot, even if its pid is used again.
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
  Count id = 0;  // Chosen by the claimant.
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
  std::vector<std::string> gpus;  // The name of each GPU.

  bool operator==(const PoolTerms&) const = default;
};

// Tracks which claims are granted, and which is next. It watches no process and reads no clock.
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

  // The claims are in order of arrival.
  [[nodiscard]] const std::map<Ticket, Claim>& claims() const { return claims_; }
  [[nodiscard]] std::string why_waiting(Ticket ticket) const;
  [[nodiscard]] const PoolTerms& terms() const { return terms_; }
  // The most that one claim can get.
  [[nodiscard]] Amounts ceiling(bool under_quota) const;
  // These two totals have an entry for every resource of the pool.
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

// Saves the claims for the next daemon of this boot. Versions go to two files in turn, each with a
// checksum, so a write that is cut short spoils nothing. They are written in place, into space that
// was reserved beforehand, so that saving works on a full disk too.
class ClaimFile {
 public:
  ClaimFile(const std::string& path, std::string boot_id);

  std::vector<Claim> load();
  Status save(const ClaimBook& book);

 private:
  std::array<Result<Fd>, 2> files_;
  std::string boot_id_;
  std::uint64_t version_ = 0;
};

}  // namespace tidemark
