// The bytes that each reporter sends.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/config.h"
#include "model/json.h"

namespace tidemark {

struct WebhookRequest {
  std::vector<std::string> headers;  // "Name: value"
  std::string body;
};

// `variables` are those of report_variables.
Result<WebhookRequest> compose_webhook(const WebhookReport& settings, const Json& variables);
Result<std::string> compose_mail(const MailReport& settings, const Json& variables,
                                 std::chrono::system_clock::time_point date);

}  // namespace tidemark
