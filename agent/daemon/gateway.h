#pragma once

#include <vector>

#include "config/config.h"
#include "daemon/peer.h"

namespace tidemark {

// The unprivileged child that does all the talking to networks: HTTP, TLS, webhooks and mail.
// It is started again if it ends.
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
