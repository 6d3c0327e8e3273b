// The bytes that each reporter sends.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "gateway/notify/message.h"
#include "model/report.h"

namespace tidemark {

struct WebhookRequest {
  std::vector<std::string> headers;  // "Name: value"
  std::string body;
};

Result<WebhookRequest> compose_webhook(const WebhookReport& settings,
                                       const ReportVariables& variables);
Result<std::string> compose_mail(const MailReport& settings, const ReportVariables& variables,
                                 Moment date);

}  // namespace tidemark
