// Who may call the API.
#pragma once

#include "gateway/http/http.h"
#include "gateway/http/sessions.h"
#include "protocol/operations.h"
#include "protocol/orders.h"

namespace tidemark {

// What a report is for: the parameter of its route, "app" or "key", and that parameter's value.
using Subject = std::pair<std::string, std::string>;

struct AccessRules : Credentials {
  std::string host_name;
  std::shared_ptr<Sessions> sessions = std::make_shared<Sessions>();

  // Gives the response that refuses the request, unless it has the access that is `needed`.
  [[nodiscard]] std::optional<Response> refusal(const Request& request, Access needed,
                                                const std::optional<Subject>& subject = {}) const;
  // The ordinary user whose session sent the request. The core holds it to that user's rights.
  [[nodiscard]] std::optional<uid_t> ordinary_user(const Request& request) const;
};

std::string_view bearer_token(const Request& request);

}  // namespace tidemark
