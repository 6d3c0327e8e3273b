// One attempt to send a report. Each blocks, and may run on any thread.
//
// An error is `unavailable` when another attempt might succeed. Its message names no URL, header
// or password, since those are secrets.
#pragma once

#include <set>

#include "config/text/report_target.h"
#include "gateway/notify/message.h"

namespace tidemark {

Status send_webhook(const WebhookReport& settings, const WebhookRequest& request);

// What has become of a mail's recipients, over all attempts.
struct MailRecipients {
  std::set<std::string>
      settled;           // They have the mail, or were refused for good while others got it.
  std::string refusals;  // Whom the server refused at the last attempt, in words.
};
// Sends to the recipients who are not settled. Succeeds when all are, and one has the mail.
Status send_mail(const MailReport& settings, std::string_view message, MailRecipients& recipients);

Status send_host_report(const ReportTarget& target, const std::string& key,
                        const std::string& record, Seconds timeout);

}  // namespace tidemark
