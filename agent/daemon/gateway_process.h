#pragma once

#include <vector>

#include "base/files.h"
#include "config/config.h"
#include "daemon/event_loop.h"
#include "daemon/peer.h"
#include "daemon/router.h"
#include "protocol/orders.h"

namespace tidemark {

// What a child that talks to networks needs of our environment, which may also hold secrets.
std::vector<std::string> network_environment();
// Under root, the user that such a child is to become: one of its own where the package has made
// one, so that no other process can signal it.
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

  // Its questions go to the router.
  GatewayProcess(EventLoop& loop, Setup setup, const Router& router, Handlers handlers);

  // Says whether the gateway could take it.
  bool send(const GatewayOrder& order);

 private:
  void keep_running();
  Status start();
  void hear(Message message, const SendReply& reply) const;

  EventLoop& loop_;
  Setup setup_;
  const Router& router_;
  Handlers handlers_;
  std::shared_ptr<Peer> peer_;
  EventLoop::Wait restart_;
};

}  // namespace tidemark
