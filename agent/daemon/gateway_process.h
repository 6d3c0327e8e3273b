#pragma once

#include "config/config.h"
#include "daemon/router.h"
#include "protocol/orders.h"

namespace tidemark {

// The few of our variables that a child needs to talk to networks. The rest may hold secrets.
std::vector<std::string> network_environment();
// The user that such a child becomes if we are root: `tidemark` where the package has made that
// user, so that no other process can signal the child, and else `nobody`.
std::optional<ChildUser> unprivileged_user();

// The unprivileged child that does all the talking to networks: HTTP, TLS, webhooks and mail.
// It is started again if it ends.
class GatewayProcess {
 public:
  struct Setup {
    std::string program;
    std::vector<Fd> listeners;
    GatewaySetup settings;

    static Result<Setup> prepare(const WebConfig& web, const std::string& token);
  };
  struct Handlers {
    std::function<void(const DeliveryResult&)> on_delivery;
    std::function<void()> on_ended;
  };

  // The gateway's requests go to `router`.
  GatewayProcess(EventLoop& loop, Setup setup, const Router& router);

  // Must be called before the loop runs.
  void set_handlers(Handlers handlers) { handlers_ = std::move(handlers); }
  // Says whether the gateway could take the order.
  bool send(const GatewayOrder& order);

 private:
  void keep_running();
  Status start();
  void on_message(Message message, const SendReply& reply) const;

  EventLoop& loop_;
  Setup setup_;
  const Router& router_;
  Handlers handlers_;
  std::shared_ptr<Peer> peer_;
  EventLoop::Wait restart_;
};

}  // namespace tidemark
