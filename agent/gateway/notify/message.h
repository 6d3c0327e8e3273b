// What a report says: its variables, templates filled with them, and the webhook or mail they make.
#pragma once

#include "base/result.h"
#include "model/report.h"

namespace tidemark {

// One line on what happened. It holds none of the job's output, which a chat would read as markup.
inline constexpr std::string_view kHeadline =
    "Job {{name}} {{#alert}}on {{host}} {{summary}}{{/alert}}{{^alert}}"
    "{{#success}}succeeded{{/success}}{{^success}}failed{{/success}} on {{host}}"
    "{{#fail_reason}}: {{fail_reason}}{{/fail_reason}}{{/alert}}";

// What a template can name. An alert may have no run. What is unknown is null.
struct ReportVariables {
  std::string name;
  ReportEvent event = ReportEvent::alert;
  std::string host;
  std::optional<std::string> run_id;
  bool success = false;
  std::optional<Outcome> outcome;
  std::optional<int> exit_code;
  std::optional<std::string> fail_reason;
  std::optional<std::string> command;
  std::optional<Seconds> duration;
  std::optional<Seconds> cpu_seconds;
  std::optional<Seconds> cpu_user_seconds;
  std::optional<Seconds> cpu_system_seconds;
  std::optional<Bytes> max_rss_bytes;
  std::optional<Bytes> max_memory_bytes;
  std::string stdout_;
  std::string stderr_;
  std::optional<ReportedAlert> alert;  // Its fields stand beside the others.

  [[nodiscard]] RawJson json() const;
};
JSON_FIELDS(ReportVariables, name, event, host, run_id, success, outcome, exit_code, fail_reason,
            command, duration, cpu_seconds, cpu_user_seconds, cpu_system_seconds, max_rss_bytes,
            max_memory_bytes, stdout_, stderr_)

ReportVariables report_variables(const Report& report, std::string_view host);

enum class Escaping : std::uint8_t { none, json, form, markup };

// Fills a Mustache template. Values are escaped whichever braces surround them. Null and empty
// ones are false in a section.
Result<std::string> render(std::string_view source, const ReportVariables& variables,
                           Escaping escaping);

struct WebhookRequest {
  std::vector<std::string> headers;  // "Name: value"
  std::string body;
};

Result<WebhookRequest> compose_webhook(const WebhookReport& settings,
                                       const ReportVariables& variables);
Result<std::string> compose_mail(const MailReport& settings, const ReportVariables& variables,
                                 Moment date);

}  // namespace tidemark
