#include "daemon/queries/sign_in.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/secret.h"
#include "daemon/gateway_process.h"

namespace tidemark {
namespace {

constexpr Seconds kLinkLife{120};

// A certificate is for a name. Without one the session's token travels in the clear, so it stays on
// loopback wherever the daemon listens there.
std::string host_for_browser(const WebConfig& web, const std::string& listened) {
  if (web.tls && !web.allowed_hosts.empty()) return web.allowed_hosts.front();
  if (listened != "0.0.0.0" && listened != "[::]") return listened;
  if (!web.tls) return listened == "[::]" ? "[::1]" : "127.0.0.1";
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size());
  return name.data();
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
  explicit SignIn(Gateway& gateway) : gateway_(gateway) {}

  // A reload does not move the listeners.
  void configure(const Config& config) override {
    if (!url_) url_ = dashboard_url(config.web);
  }

  bool answer(const Caller& caller, const Json& question, const Respond& respond) override {
    if (question.at("ask") != "ui") return false;
    respond(invite(caller.uid));
    return true;
  }

 private:
  Reply invite(uid_t uid) {
    const std::string url = url_.value_or("");
    if (url.empty())
      return Reply::refusal(Reply::conflict, "the daemon serves no HTTP; set web.listen");
    const std::string code = new_secret();
    const Json invitation{
        {"code", code}, {"uid", uid}, {"trusted", is_trusted(uid)}, {"seconds", kLinkLife.count()}};
    if (!gateway_.send({{"invite", invitation}}))
      return Reply::refusal(Reply::unavailable, "the daemon's gateway is not running; try again");
    return Reply::of({{"url", url}, {"code", code}, {"seconds", kLinkLife.count()}});
  }

  Gateway& gateway_;
  std::optional<std::string> url_;
};

}  // namespace

std::unique_ptr<Feature> open_sign_in(const Core& core) {
  return std::make_unique<SignIn>(core.gateway);
}

}  // namespace tidemark
