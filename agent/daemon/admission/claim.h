#pragma once

#include <sys/types.h>

#include <compare>

#include "tidemark/pool_grant.h"

namespace tidemark {

// Within one boot it names one process for good.
struct ProcessIdentity {
  pid_t pid = 0;
  std::uint64_t start_ticks = 0;

  auto operator<=>(const ProcessIdentity&) const = default;
};

struct Claimant {
  uid_t owner = 0;
  ProcessIdentity process;

  auto operator<=>(const Claimant&) const = default;
};

struct Claim {
  Claimant claimant;
  std::uint64_t id = 0;  // The claimant's name for it.
  bool under_quota = false;
  std::string label;
  PoolGrant grant;
  ProcessIdentity root;  // Of the command, once that has started.

  [[nodiscard]] bool granted() const { return grant.granted_at.has_value(); }
};

}  // namespace tidemark
