// The core's first message, and becoming the process that it asks for.
#pragma once

#include "gateway/http/access.h"
#include "gateway/server.h"
#include "measure/node_load.h"

namespace tidemark {

inline constexpr int kCoreFd = 3;  // The listeners follow it.

struct Setup {
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  std::vector<int> listeners;
  AccessRules access;
  std::optional<TlsIdentity> tls;
  NodeSettings node;
  std::string version;
};

// Throws for a malformed message.
Setup parse_setup(const Json& message);

// Gives up root for good, and hides our memory, which holds secrets, from others of the same user.
Status confine(const Setup& setup);

}  // namespace tidemark
