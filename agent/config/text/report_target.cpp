#include "config/text/report_target.h"

#include "base/identity.h"
#include "config/text/lines.h"
#include "config/text/words.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

bool has_scheme(std::string_view url, std::string_view scheme) {
  return url.size() > scheme.size() && equal_ignoring_case(url.substr(0, scheme.size()), scheme);
}

}  // namespace

bool ReportTarget::is_local() const {
  std::string_view rest = url;
  take_until(rest, "/");
  take_until(rest, "/");
  return rest.starts_with("[::1]") || is_loopback(std::string(take_until(rest, ":/")));
}

Status ReportTarget::check() const {
  const bool plain = has_scheme(url, "http://");
  if ((!plain && !has_scheme(url, "https://")) || url.find_first_of("@?# ") != std::string::npos)
    return fail("the URL must be like https://hub.example.org:9745, with no user or query");
  if (plain && !allow_http && !is_local())
    return fail("{} would carry the token in the clear; use https, or allow HTTP", url);
  if (token.empty() || has_control_characters(token)) return fail("the token must be one line");
  return {};
}

}  // namespace tidemark
