// The key `report`: the settings of the shell, webhook and mail reporters.
#include <kainjow/mustache.hpp>

#include "config/sections.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

Status read_shell(const YamlNode& node, ShellReport& shell) {
  return read_fields(node, {{"command", shell.command, read_command, "/bin/sh"},
                            {"timeout", shell.timeout, duration_from(0.001)}});
}

Result<std::string> read_template(const YamlNode& node) {
  std::string text = TRY(read_text(node));
  if (const kainjow::mustache::mustache parsed(text); !parsed.is_valid())
    return node.error("is not a Mustache template: {}", parsed.error_message());
  return text;
}

Result<std::string> read_subject(const YamlNode& node) {
  TRY(read_template(node));
  return read_line(node);
}

Result<std::string> read_url(const YamlNode& node, const Sources& sources) {
  std::string url = TRY(read_secret(node, sources));
  std::string_view rest = url;
  const std::string scheme = lower_case(take_until(rest, ":"));
  const bool has_host =
      rest.starts_with("//") && rest.size() > 2 && rest.find_first_of("/?#:", 2) != 2;
  if ((scheme != "http" && scheme != "https") || !has_host || url.find(' ') != std::string::npos)
    return node.error("is not a URL; write it like https://example.com/hook, with no spaces");
  return url;
}

Result<std::string> read_method(const YamlNode& node) {
  const std::string method = TRY(read_line(node));
  for (const char* known : {"POST", "PUT", "PATCH", "GET", "DELETE"})
    if (equal_ignoring_case(method, known)) return known;
  return node.error("unknown method '{}'; use POST, PUT, PATCH, GET or DELETE", node.text);
}

Status read_headers(const YamlNode& node, std::map<std::string, std::string>& headers,
                    const Sources& sources) {
  if (!node.is(YamlNode::Kind::map)) return node.error("expected a map; write 'Name: value' pairs");
  for (const YamlNode& header : node.children) {
    if (!is_word(header.key, "!#$%&'*+-.^_`|~"))
      return header.error("is not a header name; use letters, digits and '-'");
    std::erase_if(headers,
                  [&](const auto& given) { return equal_ignoring_case(given.first, header.key); });
    if (!header.is(YamlNode::Kind::null)) headers[header.key] = TRY(read_secret(header, sources));
  }
  return {};
}

Status read_webhook(const YamlNode& node, WebhookReport& webhook, const Sources& sources) {
  return read_fields(node, {{"url", webhook.url, read_url, sources},
                            {"method", webhook.method, read_method},
                            {"headers", webhook.headers, read_headers, sources},
                            {"body", webhook.body, read_template},
                            {"timeout", webhook.timeout, duration_from(0.001)}});
}

// Each item may hold several addresses, with commas between.
Result<std::vector<std::string>> read_recipients(const YamlNode& node) {
  const auto lines = TRY(list_of(read_line)(node));
  std::vector<std::string> recipients;
  for (const std::string& line : lines)
    for (const auto recipient : split(line, ","))
      if (!trim(recipient).empty()) recipients.emplace_back(trim(recipient));
  return recipients;
}

Status read_mail(const YamlNode& node, MailReport& mail, const Sources& sources) {
  TRY(read_fields(node, {{"from", mail.from, read_line},
                         {"to", mail.to, read_recipients},
                         {"smtpHost", mail.smtp_host, read_host},
                         {"smtpPort", mail.smtp_port, integer(1, 65535)},
                         {"tls", mail.tls, read_bool},
                         {"starttls", mail.starttls, read_bool},
                         {"username", mail.username, read_line},
                         {"password", mail.password, read_secret, sources},
                         {"subject", mail.subject, read_subject},
                         {"body", mail.body, read_template}}));
  if (mail.tls && mail.starttls)
    return node.error("has both tls and starttls; keep tls for port 465, or starttls for 587");
  return {};
}

const char* missing_key(const Reporters& reporters) {
  const auto& [shell, webhook, mail] = reporters;
  if (shell && shell->command.empty()) return "shell.command";
  if (webhook && webhook->url.empty()) return "webhook.url";
  if (mail && mail->from.empty()) return "mail.from";
  if (mail && mail->to.empty()) return "mail.to";
  if (mail && mail->smtp_host.empty()) return "mail.smtpHost";
  if (mail && mail->username.empty() && !mail->password.empty()) return "mail.username";
  return nullptr;
}

}  // namespace

Status read_reporters(const YamlNode& node, Reporters& reporters, const Sources& sources) {
  if (node.is(YamlNode::Kind::null)) reporters = {};
  return read_fields(node, {{"shell", reporters.shell, read_shell},
                            {"webhook", reporters.webhook, read_webhook, sources},
                            {"mail", reporters.mail, read_mail, sources}});
}

Status read_event(const YamlNode& node, Reporters& reporters, const Sources& sources) {
  if (node.is(YamlNode::Kind::null)) reporters = {};
  return read_fields(node, {{"report", reporters, read_reporters, sources}});
}

void drop_incomplete(Reporters& reporters) {
  if (missing_key({.shell = reporters.shell}) != nullptr) reporters.shell.reset();
  if (missing_key({.webhook = reporters.webhook}) != nullptr) reporters.webhook.reset();
  if (missing_key({.mail = reporters.mail}) != nullptr) reporters.mail.reset();
}

Status check_complete(const Reporters& reporters, std::string_view event) {
  if (const char* key = missing_key(reporters))
    return fail("{}.report.{} is missing; add it to the job or to defaults", event, key);
  return {};
}

}  // namespace tidemark
