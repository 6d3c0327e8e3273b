#include "gateway/notify/transport.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "base/identity.h"
#include "base/text.h"
#include "protocol/requests.h"

namespace tidemark {
namespace {

constexpr Seconds kMailTimeout{60};

using Transfer = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

tl::unexpected<Error> failure(std::string_view message, bool is_transient) {
  return fail(is_transient ? ErrorKind::unavailable : ErrorKind::failed, "{}", message);
}

tl::unexpected<Error> failure(CURLcode code) {
  constexpr std::array kTransient{CURLE_COULDNT_RESOLVE_PROXY,
                                  CURLE_COULDNT_RESOLVE_HOST,
                                  CURLE_COULDNT_CONNECT,
                                  CURLE_OPERATION_TIMEDOUT,
                                  CURLE_SSL_CONNECT_ERROR,
                                  CURLE_GOT_NOTHING,
                                  CURLE_SEND_ERROR,
                                  CURLE_RECV_ERROR};
  if (code == CURLE_USE_SSL_FAILED) return failure("the server does not offer STARTTLS", false);
  return failure(curl_easy_strerror(code), std::ranges::count(kTransient, code) > 0);
}

List make_list(const std::vector<std::string>& items) {
  curl_slist* head = nullptr;
  for (const std::string& item : items) head = curl_slist_append(head, item.c_str());
  return {head, curl_slist_free_all};
}

std::size_t discard(char* /*bytes*/, std::size_t size, std::size_t count, void* /*unused*/) {
  return size * count;
}

std::size_t keep_start(char* bytes, std::size_t size, std::size_t count, std::string* kept) {
  constexpr std::size_t kMostKept = 1024;
  kept->append(bytes, std::min(size * count, kMostKept - kept->size()));
  return size * count;
}

std::size_t take_from(char* buffer, std::size_t size, std::size_t count, std::string_view* rest) {
  const std::size_t taken = rest->copy(buffer, size * count);
  rest->remove_prefix(taken);
  return taken;
}

// By default libcurl verifies certificates and follows no redirect.
Result<Transfer> open_transfer(const std::string& url, const char* protocols, Seconds timeout) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  Transfer transfer(started == CURLE_OK ? curl_easy_init() : nullptr, curl_easy_cleanup);
  if (!transfer) return fail("cannot start libcurl");
  CURL* curl = transfer.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, protocols);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, std::max(1L, std::lround(timeout.count() * 1000)));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "tidemark");
  if (const std::string trusted = environment("SSL_CERT_FILE"); !trusted.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, trusted.c_str());
  return transfer;
}

long last_status(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

std::string smtp_url(const MailReport& settings) {
  const std::string& host = settings.smtp_host;
  const bool bare_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
  return fmt::format("{}://{}:{}", settings.tls ? "smtps" : "smtp",
                     bare_ipv6 ? '[' + host + ']' : host, settings.smtp_port);
}

// A password never leaves this host in the clear.
bool must_upgrade(const MailReport& settings) {
  return settings.starttls ||
         (!settings.tls && !settings.username.empty() && !is_loopback(settings.smtp_host));
}

// The address in "Name <address>".
std::string envelope_address(const std::string& mailbox) {
  const auto start = mailbox.rfind('<');
  return start == std::string::npos ? mailbox : mailbox.substr(start);
}

// The server's answer to each RCPT TO, in turn. libcurl tells them only to its debug callback.
struct RecipientAnswers {
  std::vector<long> statuses;
  bool awaited = false;
};

int note_recipient_answer(CURL* /*curl*/, curl_infotype kind, const char* bytes, std::size_t size,
                          RecipientAnswers* answers) {
  const std::string_view line(bytes, size);
  if (kind == CURLINFO_HEADER_OUT) answers->awaited = line.starts_with("RCPT TO:");
  if (kind == CURLINFO_HEADER_IN && std::exchange(answers->awaited, false))
    answers->statuses.push_back(to_number<long>(line.substr(0, 3)).value_or(0));
  return 0;
}

// Notes the answers once some recipient has the mail. Only a 4xx answer is worth another try.
Status settle(const std::vector<std::string>& addresses, const std::vector<long>& statuses,
              MailRecipients& recipients) {
  std::vector<std::string> refused;
  std::vector<std::string> put_off;
  for (std::size_t i = 0; i < std::min(addresses.size(), statuses.size()); ++i) {
    const std::string answer = fmt::format("{} for {}", statuses[i], addresses[i]);
    if (statuses[i] >= 400) (statuses[i] < 500 ? put_off : refused).push_back(answer);
    if (statuses[i] / 100 != 4) recipients.settled.insert(addresses[i]);
  }
  if (!refused.empty()) recipients.refusals = "the server answered " + join(refused, ", ");
  if (put_off.empty()) return {};
  return failure("the server answered " + join(put_off, ", "), true);
}

}  // namespace

Status send_webhook(const WebhookReport& settings, const WebhookRequest& request) {
  const List headers = make_list(request.headers);
  const Transfer transfer = TRY(open_transfer(settings.url, "http,https", settings.timeout));
  CURL* curl = transfer.get();
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (settings.method != "GET") {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, settings.method.c_str());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) return failure(code);
  const long status = last_status(curl);
  if (status / 100 == 2) return {};
  return failure(fmt::format("the server answered {}", status),
                 status >= 500 || status == 408 || status == 429);
}

Status send_host_report(const ReportTarget& target, const std::string& key,
                        const std::string& record, Seconds timeout) {
  const List headers =
      make_list({"Authorization: Bearer " + target.token, "Content-Type: application/json"});
  const std::string url = fmt::format(
      "{}/api/host-reports/{}/", target.url.substr(0, target.url.find_last_not_of('/') + 1), key);
  const Transfer transfer = TRY(open_transfer(url, "http,https", timeout));
  CURL* curl = transfer.get();
  std::string answer;
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(record.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, record.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
  if (target.is_local()) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  if (!target.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, target.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) return failure(code);
  if (last_status(curl) / 100 == 2) return {};
  const auto refusal = from_json<Refusal>(answer);
  // A server may quote the request, and our error goes to a log.
  const bool quotable =
      refusal && !refusal->error.empty() && refusal->error.find(target.token) == std::string::npos;
  return fail("the server answered {}{}", last_status(curl), quotable ? ": " + refusal->error : "");
}

Status send_mail(const MailReport& settings, std::string_view message, MailRecipients& recipients) {
  std::vector<std::string> addresses;
  for (const std::string& mailbox : settings.to)
    if (std::string address = envelope_address(mailbox); !recipients.settled.contains(address))
      addresses.push_back(std::move(address));
  if (addresses.empty()) return {};
  const List envelope = make_list(addresses);
  RecipientAnswers answers;
  const Transfer transfer = TRY(open_transfer(smtp_url(settings), "smtp,smtps", kMailTimeout));
  CURL* curl = transfer.get();
  curl_easy_setopt(curl, CURLOPT_MAIL_FROM, envelope_address(settings.from).c_str());
  curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, envelope.get());
  curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);  // Misspelt before curl 8.2.
  curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, note_recipient_answer);
  curl_easy_setopt(curl, CURLOPT_DEBUGDATA, &answers);
  curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
  curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
  curl_easy_setopt(curl, CURLOPT_READFUNCTION, take_from);
  curl_easy_setopt(curl, CURLOPT_READDATA, &message);
  if (must_upgrade(settings))
    curl_easy_setopt(curl, CURLOPT_USE_SSL, static_cast<long>(CURLUSESSL_ALL));
  if (!settings.username.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, settings.username.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, settings.password.c_str());
  }
  const CURLcode code = curl_easy_perform(curl);
  const bool all_said_no =
      answers.statuses.size() == addresses.size() && std::ranges::min(answers.statuses) >= 400;
  if (code == CURLE_OK || (all_said_no && !recipients.settled.empty()))
    return settle(addresses, answers.statuses, recipients);
  const long status = all_said_no ? std::ranges::min(answers.statuses) : last_status(curl);
  if (status < 400) return failure(code);
  return failure(fmt::format("the server answered {}", status), status < 500);
}

}  // namespace tidemark
