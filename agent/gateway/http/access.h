// Who may call the API.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gateway/http/http.h"
#include "gateway/http/sessions.h"

namespace tidemark {

// Each includes those before it.
enum class Right : std::uint8_t { none, read, write };

// What a report is for: the parameter of its route, "app" or "key", and that parameter's value.
using Subject = std::pair<std::string, std::string>;

// It may post the reports of one subject, and do nothing else.
struct BoundToken {
  std::string token;
  Subject subject;
};

struct AccessRules {
  std::string token;
  std::vector<std::string> read_only_tokens;
  std::vector<std::string> allowed_hosts;  // Besides IP addresses, localhost and `host_name`.
  std::string host_name;
  std::vector<BoundToken> bound_tokens;
  std::shared_ptr<Sessions> sessions = std::make_shared<Sessions>();

  // The answer to a request that may not do what takes `needed`.
  [[nodiscard]] std::optional<Response> refusal(const Request& request, Right needed,
                                                const std::optional<Subject>& subject = {}) const;
  // The ordinary user whose session the request is of. The core holds it to that user's rights.
  [[nodiscard]] std::optional<uid_t> ordinary_user(const Request& request) const;
};

std::string_view bearer_token(const Request& request);

}  // namespace tidemark
