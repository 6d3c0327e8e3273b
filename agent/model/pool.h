// The daemon's resource pool: what clients claim of it, and how the API shows it. See docs/pool.md.
#pragma once

#include "model/record.h"

namespace tidemark {

struct ClaimRequest {
  Count id = 0;  // The client's own name for the claim.
  std::string label;
  Amounts needs;
  pid_t root = 0;  // The command's process, once it has started.
};
JSON_FIELDS(ClaimRequest, id, label, needs, root)

struct ReleasedClaim {
  Count id = 0;
  Outcome outcome = Outcome::cancelled;
};
JSON_FIELDS(ReleasedClaim, id, outcome)

// All of one process's claims. One that is not listed has ended.
struct ClaimList {
  std::vector<ClaimRequest> claims;
  std::vector<ReleasedClaim> released;
};
JSON_FIELDS(ClaimList, claims, released)

struct ClaimAnswer {
  Count id = 0;
  Omittable<std::string> refusal;  // Why it can never be granted.
  Omittable<std::string> why;      // Why it is still waiting.
  Omittable<Moment> granted_at;
  std::vector<std::string> gpus;
};
JSON_FIELDS(ClaimAnswer, id, refusal, why, granted_at, gpus)

struct ClaimAnswers {
  Amounts capacities;  // The most that this user can hold.
  std::vector<ClaimAnswer> claims;
};
JSON_FIELDS(ClaimAnswers, capacities, claims)

struct PoolResource {
  Amount capacity = 0;
  Amount allocated = 0;
  Amount available = 0;
  Amount wanted = 0;
  std::optional<Amount> quota;
};
JSON_FIELDS(PoolResource, capacity, allocated, available, wanted, quota)

// An ordinary user sees the label, the owner and the pid of their own claims only.
struct ClaimView : PoolGrant {
  std::optional<std::string> label;
  std::optional<uid_t> owner;
  std::optional<pid_t> pid;
  Omittable<std::string> why;
};
JSON_EXTENDS(ClaimView, (PoolGrant), label, owner, pid, why)

struct PoolView {
  std::map<std::string, PoolResource> resources;
  std::vector<ClaimView> holders;
  std::vector<ClaimView> waiters;
};
JSON_FIELDS(PoolView, resources, holders, waiters)

}  // namespace tidemark
