// Gives a caller at the socket a link that signs them in to the dashboard.

#include "base/identity.h"
#include "daemon/queries/queries.h"

namespace tidemark {
namespace {

constexpr Seconds kLinkLife{120};

// With TLS the link must use a name, to match the certificate. Without TLS the session's token
// travels in the clear, so the link uses loopback if the daemon listens there.
std::string host_for_browser(const WebConfig& web, const std::string& listened) {
  if (web.tls && !web.allowed_hosts.empty()) return web.allowed_hosts.front();
  if (listened != "0.0.0.0" && listened != "[::]") return listened;
  if (!web.tls) return listened == "[::]" ? "[::1]" : "127.0.0.1";
  return host_name();
}

std::string dashboard_url(const WebConfig& web) {
  if (web.listen.empty()) return "";
  const std::string& address = web.listen.front();
  const auto colon = address.rfind(':');
  return fmt::format("{}://{}{}", web.tls ? "https" : "http",
                     host_for_browser(web, address.substr(0, colon)), address.substr(colon));
}

class SignIn final : public Feature {
 public:
  explicit SignIn(const Core& core) : gateway_(core.gateway) {
    core.router.on(op::ui, [this](const Caller& caller, Nothing) { return invite(caller.uid); });
  }

  // A reload does not move the listeners.
  void configure(const Config& config) override {
    if (!url_) url_ = dashboard_url(config.web);
  }

 private:
  Result<SignInLink> invite(uid_t uid) {
    SignInLink link{url_.value_or(""), random_token(), kLinkLife};
    if (link.url.empty())
      return fail(ErrorKind::conflict, "the daemon serves no HTTP; set web.listen");
    if (!gateway_.send({.invite = Invitation{link.code, uid, is_trusted(uid), kLinkLife}}))
      return fail("the daemon's gateway is not running; try again");
    return link;
  }

  GatewayProcess& gateway_;
  std::optional<std::string> url_;
};

}  // namespace

std::unique_ptr<Feature> open_sign_in(const Core& core) { return std::make_unique<SignIn>(core); }

}  // namespace tidemark
