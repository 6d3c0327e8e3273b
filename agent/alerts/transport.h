// One attempt to send a report. Each blocks, and may run on any thread.
//
// An error's code is EAGAIN when another attempt might succeed. Its message names no URL, header
// or password, since those are secrets.
#pragma once

#include "alerts/compose.h"
#include "config/report_target.h"

namespace tidemark {

Status send_webhook(const WebhookReport& settings, const WebhookRequest& request);
Status send_mail(const MailReport& settings, std::string_view message);
Status send_host_report(const ReportTarget& target, const std::string& key, std::string_view record,
                        Seconds timeout);

}  // namespace tidemark
