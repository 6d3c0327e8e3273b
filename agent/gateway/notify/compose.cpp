#include <fmt/chrono.h>
#include <openssl/evp.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "gateway/notify/message.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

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

Result<std::string> default_webhook_body(const ReportVariables& variables, Escaping escaping) {
  std::string headline = TRY(render(kHeadline, variables, Escaping::none));
  // A job chooses its programs' names and its errors, and a chat would take <!here> for a mention.
  for (auto at = headline.find('<'); at != std::string::npos; at = headline.find('<', at))
    headline.replace(at, 1, "‹");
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

// One line, in RFC 2047's encoding unless it is ASCII that no reader would decode.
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
std::string mail_body(std::string_view text) {
  std::string canonical;
  for (const char letter : text) {
    if (letter == '\n' && !canonical.ends_with('\r')) canonical += '\r';
    canonical += letter;
  }
  std::string lines;
  for (std::size_t at = 0; at < canonical.size(); at += kBytesInBodyLine)
    lines += base64(canonical.substr(at, kBytesInBodyLine)) + "\r\n";
  return lines;
}

}  // namespace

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
