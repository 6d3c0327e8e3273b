#include "gateway/http/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

// The name or the address in "name.:80" or "[::1]:80".
std::string_view host_of(std::string_view authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  std::string_view name = authority.substr(0, authority.find(':'));
  if (name.ends_with('.')) name.remove_suffix(1);
  return name;
}

bool is_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_listed(const AccessRules& rules, std::string_view host) {
  return std::ranges::any_of(rules.allowed_hosts, [&](const std::string& allowed) {
    return equal_ignoring_case(host_of(allowed), host);
  });
}

// A web page can point its own name at our address, but it cannot send another Host than that.
bool is_our_host(const AccessRules& rules, const Request& request) {
  const std::string_view host = host_of(request.host);
  const std::string_view own = rules.host_name;
  return request.host.empty() || is_address(std::string(host)) || is_listed(rules, host) ||
         equal_ignoring_case(host, "localhost") || equal_ignoring_case(host, own) ||
         equal_ignoring_case(host, own.substr(0, own.find('.')));
}

// Behind a proxy that rewrites Host, our own pages come from a listed name.
bool is_our_origin(const AccessRules& rules, const Request& request) {
  if (request.origin.empty()) return true;
  const auto parts = split(request.origin, "/");
  return parts.size() == 2 && (parts[0] == "http:" || parts[0] == "https:") &&
         (equal_ignoring_case(parts[1], request.host) || is_listed(rules, host_of(parts[1])));
}

// The time of this comparison depends only on the length of `given`, which is not empty.
bool is_token(std::string_view given, std::string_view token) {
  const bool same_length = given.size() == token.size();
  const std::string_view other = same_length ? token : given;
  return CRYPTO_memcmp(given.data(), other.data(), given.size()) == 0 && same_length;
}

// The most that a token which is bound to no subject may do.
Access access_of(const AccessRules& rules, std::string_view given) {
  if (given.empty()) return Access::open;
  if (is_token(given, rules.token)) return Access::report;
  const auto matches = [&](const std::string& token) { return is_token(given, token); };
  return std::ranges::any_of(rules.read_only_tokens, matches) ? Access::read : Access::open;
}

std::vector<Subject> subjects_bound_to(const AccessRules& rules, std::string_view given) {
  std::vector<Subject> subjects;
  for (const auto& [parameter, tokens] :
       {std::pair("app", &rules.app_tokens), std::pair("key", &rules.reporter_tokens)})
    for (const auto& [name, token] : *tokens)
      if (!given.empty() && is_token(given, token)) subjects.emplace_back(parameter, name);
  return subjects;
}

}  // namespace

std::string_view bearer_token(const Request& request) {
  const std::string_view header = request.authorization;
  const std::string_view scheme = "Bearer ";
  if (!equal_ignoring_case(header.substr(0, scheme.size()), scheme)) return {};
  return trim(header.substr(scheme.size()));
}

std::optional<uid_t> AccessRules::ordinary_user(const Request& request) const {
  const auto visitor = sessions->find(bearer_token(request), request.time);
  return visitor && !visitor->trusted ? std::optional(visitor->uid) : std::nullopt;
}

std::optional<Response> AccessRules::refusal(const Request& request, Access needed,
                                             const std::optional<Subject>& subject) const {
  if (!is_our_host(*this, request))
    return error_response(403, "this Host is not ours; add it to web.allowedHosts");
  if (!is_our_origin(*this, request))
    return error_response(403, "requests from another Origin are refused");
  const std::string_view given = bearer_token(request);
  if (sessions->find(given, request.time)) {
    if (needed != Access::report) return std::nullopt;
    return error_response(403, "a dashboard's session cannot post reports");
  }
  const Access held = access_of(*this, given);
  if (held >= needed) return std::nullopt;
  const std::vector<Subject> bound = subjects_bound_to(*this, given);
  if (needed == Access::report && subject && std::ranges::count(bound, *subject) > 0)
    return std::nullopt;
  if (!bound.empty())
    return error_response(403, "this token may only report for " + bound.back().second);
  if (held == Access::read) return error_response(403, "this token is read-only");
  Response challenge = error_response(401, "send the token as 'Authorization: Bearer TOKEN'");
  challenge.headers.emplace_back("WWW-Authenticate", "Bearer");
  return challenge;
}

}  // namespace tidemark
