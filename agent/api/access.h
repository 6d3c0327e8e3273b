// Who may call the API.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/http.h"

namespace tidemark {

// Each includes those before it.
enum class Right : std::uint8_t { none, read, write };

struct AccessRules {
  std::string token;
  std::vector<std::string> read_only_tokens;
  std::vector<std::string> allowed_hosts;  // Besides IP addresses, localhost and `host_name`.
  std::string host_name;

  // The answer to a request that may not do what takes `needed`.
  [[nodiscard]] std::optional<Response> refusal(const Request& request, Right needed) const;
};

}  // namespace tidemark
