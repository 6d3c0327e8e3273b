#pragma once

#include <arpa/inet.h>

#include <string>

#include "tidemark/letter_case.h"

namespace tidemark {

// Whether what is sent to that name or address surely stays on this host.
inline bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "::1" || host == "[::1]" || equal_ignoring_case(host, "localhost") ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

}  // namespace tidemark
