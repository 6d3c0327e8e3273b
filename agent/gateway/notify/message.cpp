#include "gateway/notify/message.h"

#include <fmt/chrono.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

namespace mustache = kainjow::mustache;

constexpr std::string_view kMailBody = R"(

{{#command}}
Command:     {{command}}
{{/command}}
{{#run_id}}
Run:         {{run_id}}
{{/run_id}}
{{#duration}}
Duration:    {{duration}} s
{{/duration}}
{{#cpu_seconds}}
CPU time:    {{cpu_seconds}} s
{{/cpu_seconds}}
{{#max_memory_bytes}}
Peak memory: {{max_memory_bytes}} bytes
{{/max_memory_bytes}}
{{#stdout}}

Standard output:
{{stdout}}
{{/stdout}}
{{#stderr}}

Standard error:
{{stderr}}
{{/stderr}}
)";

constexpr std::size_t kLongestSubject = 200;
// These keep lines within the 76 characters that MIME allows.
constexpr std::size_t kBytesInBodyLine = 57;
constexpr std::size_t kBytesInEncodedWord = 39;

std::string form_escaped(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    if (std::isalnum(byte) != 0 || byte == '-' || byte == '.' || byte == '_')
      encoded += static_cast<char>(byte);
    else
      encoded += fmt::format("%{:02X}", byte);
  }
  return encoded;
}

// XML has no way to write most control characters.
std::string markup_escaped(std::string text) {
  const auto is_forbidden = [](unsigned char byte) {
    return byte < ' ' && kWhitespace.find(static_cast<char>(byte)) == std::string_view::npos;
  };
  std::ranges::replace_if(text, is_forbidden, '?');
  return mustache::html_escape(text);
}

std::string escaped(const std::string& text, Escaping escaping) {
  if (escaping == Escaping::form) return form_escaped(text);
  if (escaping == Escaping::markup) return markup_escaped(text);
  if (escaping == Escaping::none) return text;
  const std::string quoted = to_json(text);
  return quoted.substr(1, quoted.size() - 2);
}

Escaping escaping_for(std::string_view content_type) {
  const auto words = split(content_type.substr(0, content_type.find(';')), "/+- \t");
  const auto ends_in = [&](std::string_view word) {
    return !words.empty() && equal_ignoring_case(words.back(), word);
  };
  if (ends_in("json") || ends_in("ndjson")) return Escaping::json;
  if (ends_in("urlencoded")) return Escaping::form;
  return ends_in("xml") || ends_in("html") ? Escaping::markup : Escaping::none;
}

mustache::data template_value(const Json& value, Escaping escaping) {
  if (value.is_null() || value == false) return {false};
  const std::string text = value.is_string() ? value.get<std::string>() : dump(value);
  return text.empty() ? mustache::data(false) : mustache::data(escaped(text, escaping));
}

// The Mustache library prints nothing for false, which would break `"ok": {{success}}`.
std::string with_success_spelled(std::string source, bool success) {
  for (const char* tag : {"{{{success}}}", "{{success}}", "{{ success }}"})
    boost::replace_all(source, tag, success ? "true" : "false");
  return source;
}

// The Mustache library would take {{>stdout}} to mean that the output is a template.
class WithoutPartials : public mustache::context<std::string> {
 public:
  [[nodiscard]] const mustache::data* get_partial(const std::string& /*name*/) const override {
    return nullptr;
  }
};

Result<std::string> default_webhook_body(const ReportVariables& variables, Escaping escaping) {
  std::string headline = TRY(render(kHeadline, variables, Escaping::none));
  // A job chooses its programs' names and its errors, and a chat would take <!here> for a mention.
  boost::replace_all(headline, "<", "‹");
  if (escaping == Escaping::json)
    return merged_json(RawJson{to_json(Variables{{"text", headline}})}, variables.json());
  return (escaping == Escaping::form ? "text=" : "") + escaped(headline, escaping);
}

std::string base64(std::string_view bytes) {
  const std::vector<unsigned char> plain(bytes.begin(), bytes.end());
  std::vector<unsigned char> encoded(4 * plain.size() / 3 + 4);
  const int length = EVP_EncodeBlock(encoded.data(), plain.data(), static_cast<int>(plain.size()));
  return {encoded.begin(), encoded.begin() + length};
}

// A subject is one line, in RFC 2047's encoding unless it is ASCII that does not look encoded.
std::string subject_field(std::string_view text) {
  std::string line = printable(trim(text), kLongestSubject);
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (std::ranges::all_of(line, is_ascii) && line.find("=?") == std::string::npos) return line;
  std::vector<std::string> words;
  for (std::string_view rest = line; !rest.empty();) {
    std::size_t length = std::min(rest.size(), kBytesInEncodedWord);
    while (length < rest.size() && (rest[length] & 0xc0) == 0x80) --length;  // Whole characters.
    words.push_back(fmt::format("=?UTF-8?B?{}?=", base64(rest.substr(0, length))));
    rest.remove_prefix(length);
  }
  return join(words, "\r\n ");
}

// In base64, no output can end the message or make a line too long for a mail server.
std::string mail_body(const std::string& text) {
  std::string canonical = boost::replace_all_copy(text, "\r\n", "\n");
  boost::replace_all(canonical, "\n", "\r\n");
  std::string lines;
  for (std::size_t at = 0; at < canonical.size(); at += kBytesInBodyLine)
    lines += base64(canonical.substr(at, kBytesInBodyLine)) + "\r\n";
  return lines;
}

}  // namespace

RawJson ReportVariables::json() const {
  return {alert ? merged_json(*this, *alert) : to_json(*this)};
}

ReportVariables report_variables(const Report& report, std::string_view host) {
  ReportVariables variables{.name = report.job,
                            .event = report.event,
                            .host = std::string(host),
                            .stdout_ = report.stdout_,
                            .stderr_ = report.stderr_,
                            .alert = report.alert};
  if (!report.run) return variables;
  const ReportedRun& run = *report.run;
  variables.run_id = run.run_id;
  variables.success = run.outcome == Outcome::success;
  variables.outcome = run.outcome;
  variables.exit_code = run.exit_code;
  variables.fail_reason = run.fail_reason();
  if (!run.command.empty()) variables.command = join(run.command);
  variables.duration = run.duration;
  variables.cpu_seconds = run.used(&Resources::cpu_total_seconds);
  variables.cpu_user_seconds = run.used(&Resources::cpu_user_seconds);
  variables.cpu_system_seconds = run.used(&Resources::cpu_system_seconds);
  variables.max_rss_bytes = run.used(&Resources::max_rss_bytes);
  variables.max_memory_bytes = run.used(&Resources::max_memory_bytes);
  return variables;
}

Result<std::string> render(std::string_view source, const ReportVariables& variables,
                           Escaping escaping) {
  mustache::mustache parsed(with_success_spelled(std::string(source), variables.success));
  if (!parsed.is_valid()) return fail("the template is broken: {}", parsed.error_message());
  // Escaping the values beforehand leaves triple braces no way round it.
  parsed.set_custom_escape([](const std::string& text) { return text; });
  mustache::data values;
  const Json by_name = TRY(parse_json(variables.json().text));
  for (const auto& [name, value] : by_name.items())
    values.set(name, template_value(value, escaping));
  WithoutPartials context;
  context.push(&values);
  return parsed.render(context);
}

Result<WebhookRequest> compose_webhook(const WebhookReport& settings,
                                       const ReportVariables& variables) {
  WebhookRequest request;
  std::string content_type = "application/json";
  for (const auto& [name, value] : settings.headers) {
    if (equal_ignoring_case(name, "Content-Type"))
      content_type = value;
    else
      request.headers.push_back(printable(fmt::format("{}: {}", name, trim(value))));
  }
  request.headers.push_back(printable("Content-Type: " + content_type));
  const Escaping escaping = escaping_for(content_type);
  request.body = TRY(settings.body.empty() ? default_webhook_body(variables, escaping)
                                           : render(settings.body, variables, escaping));
  return request;
}

Result<std::string> compose_mail(const MailReport& settings, const ReportVariables& variables,
                                 Moment date) {
  const std::string default_body = std::string(kHeadline).append(kMailBody);
  const std::string subject = TRY(
      render(settings.subject.empty() ? kHeadline : settings.subject, variables, Escaping::none));
  const std::string body =
      TRY(render(settings.body.empty() ? default_body : settings.body, variables, Escaping::none));
  std::vector<std::string> recipients(settings.to.size());
  std::ranges::transform(settings.to, recipients.begin(),
                         [](const std::string& to) { return printable(to); });
  return fmt::format(
      "Date: {:%a, %d %b %Y %T} +0000\r\n"
      "Message-ID: <tidemark.{}@{}>\r\n"
      "From: {}\r\n"
      "To: {}\r\n"
      "Subject: {}\r\n"
      "Auto-Submitted: auto-generated\r\n"
      "MIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=UTF-8\r\n"
      "Content-Transfer-Encoding: base64\r\n"
      "\r\n{}",
      fmt::gmtime(std::chrono::system_clock::to_time_t(whole_second(date))),
      std::chrono::floor<std::chrono::nanoseconds>(date).time_since_epoch().count(),
      printable(variables.host), printable(settings.from), join(recipients, ",\r\n "),
      subject_field(subject), mail_body(body));
}

}  // namespace tidemark
