// One attempt to send a report. Each blocks, and may run on any thread.
//
// An error's code is EAGAIN when another attempt might succeed. Its message names no URL, header
// or password, since those are secrets.
#pragma once

#include <set>

#include "config/text/report_target.h"
#include "gateway/notify/message.h"

namespace tidemark {

Status send_webhook(const WebhookReport& settings, const WebhookRequest& request);

// What has become of a mail's recipients, over all attempts.
struct MailRecipients {
  std::set<std::string> settled;  // They have it, or were refused for good while others got it.
  std::string refusals;           // Of the last attempt, in words.
};
// Sends to those who are not settled. It succeeds when all are, and one at least has the mail.
Status send_mail(const MailReport& settings, std::string_view message, MailRecipients& recipients);

Status send_host_report(const ReportTarget& target, const std::string& key, std::string_view record,
                        Seconds timeout);

}  // namespace tidemark
