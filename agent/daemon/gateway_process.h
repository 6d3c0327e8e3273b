#pragma once

#include <vector>

#include "config/config.h"
#include "daemon/peer.h"

namespace tidemark {

// What a child that talks to networks needs of our environment, which may also hold secrets.
std::vector<std::string> network_environment();
// Under root, sets the "uid" and "gid" that such a child is to take: a user of its own where the
// package has made one, so that no other process can signal it.
void choose_unprivileged_user(Json& settings);

// The unprivileged child that does all the talking to networks: HTTP, TLS, webhooks and mail.
// It is started again if it ends, which `on_message` hears as {"tell": "gateway_ended"}.
class Gateway {
 public:
  struct Setup {
    std::string program;
    std::vector<Fd> listeners;
    Json settings;

    static Result<Setup> prepare(const WebConfig& web, const std::string& token);
  };
  using OnMessage = decltype(Peer::Handlers::on_message);

  Gateway(EventLoop& loop, Setup setup, OnMessage on_message);

  // Says whether the gateway could take it.
  bool send(Json message);

 private:
  void keep_running();
  Status start();

  EventLoop& loop_;
  Setup setup_;
  OnMessage on_message_;
  std::shared_ptr<Peer> peer_;
  EventLoop::Wait restart_;
};

}  // namespace tidemark
