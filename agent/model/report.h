// Reporters, and what they are sent: docs/reporters.md.
#pragma once

#include <map>
#include <set>

#include "model/record.h"

namespace tidemark {

// `output` is for what a crontab's job printed, which is mailed as cron would mail it.
enum class ReportEvent : std::uint8_t { alert, success, failure, permanent_failure, output };
JSON_ENUM(ReportEvent, alert, success, failure, permanent_failure, output)

enum class ReporterKind : std::uint8_t { shell, webhook, mail, statsd };
JSON_ENUM(ReporterKind, shell, webhook, mail, statsd)

// Secrets are resolved when the configuration loads. A body or a subject is a Mustache template;
// when it is empty the reporter has its own.
struct WebhookReport {
  std::string url;
  std::string method = "POST";
  std::map<std::string, std::string> headers;
  std::string body;
  Seconds timeout{10};
};
JSON_FIELDS(WebhookReport, url, method, headers, body, timeout)

struct MailReport {
  std::string from;
  std::vector<std::string> to;
  std::string smtp_host;
  int smtp_port = 25;
  bool tls = false;       // TLS from the first byte.
  bool starttls = false;  // STARTTLS is required, not merely tried.
  std::string username;
  std::string password;
  std::string subject;
  std::string body;
};
JSON_FIELDS(MailReport, from, to, smtp_host, smtp_port, tls, starttls, username, password, subject,
            body)

struct StatsdSink {
  std::string host;
  int port = 8125;
  std::string prefix;  // "tidemark.<job name>" unless it is given.
};
JSON_FIELDS(StatsdSink, host, port, prefix)

// The run that a report is about. It has no lists, and may still be running.
struct ReportedRun : RunRecord {
  std::string run_id;
};
JSON_EXTENDS(ReportedRun, (RunRecord), run_id)

// The variables that only an alert has.
struct ReportedAlert {
  std::string alert;
  std::string alert_id;
  Moment alert_at;
  std::string detail;
  std::string summary;
  std::string recovered_from;
};
JSON_FIELDS(ReportedAlert, alert, alert_id, alert_at, detail, summary, recovered_from)

// The outbox stores these, so they hold none of a reporter's settings, which are secrets.
struct Report {
  ReportEvent event = ReportEvent::alert;
  std::string job;
  std::optional<ReportedRun> run;
  std::string stdout_;  // The end of each stream.
  std::string stderr_;
  Omittable<ReportedAlert> alert;
  Omittable<std::string> text;  // The mail's body, for the event `output`.
  // Who has the mail already, or was refused for good.
  std::set<std::string> settled_recipients;
};
JSON_FIELDS(Report, event, job, run, stdout_, stderr_, alert, text, settled_recipients)

}  // namespace tidemark
