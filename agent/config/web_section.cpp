// The key `web`.
#include <arpa/inet.h>

#include "config/sections.h"

namespace tidemark {
namespace {

bool is_listen_host(const std::string& host) {
  in6_addr address{};
  if (host.starts_with('[') && host.ends_with(']'))
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1;
  return host == "localhost" || inet_pton(AF_INET, host.c_str(), &address) == 1;
}

Result<std::string> read_listen_address(const YamlNode& node) {
  std::string address = TRY(read_line(node));
  const auto colon = address.rfind(':');
  if (colon == std::string::npos || !is_listen_host(address.substr(0, colon)) ||
      !to_number<std::uint16_t>(address.substr(colon + 1)))
    return node.error(
        "'{}' is not an address; write it like 127.0.0.1:9745, \"[::1]:9745\" or localhost:9745",
        address);
  return address;
}

Status read_tls(const YamlNode& node, TlsFiles& tls, const Sources& sources) {
  TRY(read_fields(node,
                  {{"certificate", tls.certificate, read_path}, {"key", tls.key, read_path}}));
  if (tls.certificate.empty() || tls.key.empty())
    return node.error("is incomplete; give both certificate and key");
  TRY(node.locate(sources.check_path(tls.certificate)));
  return node.locate(sources.check_path(tls.key));
}

Status read_bound_tokens(const YamlNode& node, std::map<std::string, std::string>& tokens,
                         const Sources& sources) {
  if (!node.is(YamlNode::Kind::map) && !node.is(YamlNode::Kind::null))
    return node.error("expected names, each with its token, as in 'billing: {{fromFile: FILE}}'");
  for (const YamlNode& entry : node.children) {
    TRY(entry.locate(check_job_name(entry.key)));
    tokens[entry.key] = TRY(read_secret(entry, sources));
  }
  return {};
}

Status read_node_history(const YamlNode& node, WebConfig& web) {
  if (node.is(YamlNode::Kind::scalar)) return read_into(node, web.node_history, read_bool);
  return read_fields(node, {{"enabled", web.node_history, read_bool},
                            {"interval", web.node_history_interval, duration_from(1)},
                            {"points", web.node_history_points, integer(1, 100'000)}});
}

}  // namespace

Status read_web(const YamlNode& node, WebConfig& web, const Sources& sources) {
  return read_fields(node, {{"listen", web.listen, list_of(read_listen_address)},
                            {"authToken", web.auth_token, read_secret, sources},
                            {"readOnlyTokens", web.read_only_tokens, list_of(read_secret), sources},
                            {"appTokens", web.app_tokens, read_bound_tokens, sources},
                            {"reporterTokens", web.reporter_tokens, read_bound_tokens, sources},
                            {"allowedHosts", web.allowed_hosts, list_of(read_host)},
                            {"tls", web.tls, read_tls, sources},
                            {"nodeHistory", web, read_node_history},
                            {"exportUserJobs", web.export_user_jobs, read_bool}});
}

}  // namespace tidemark
