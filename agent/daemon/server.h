#pragma once

#include <list>
#include <set>

#include "config/config.h"
#include "daemon/router.h"

namespace tidemark {

// Serves the Unix socket. Anyone may connect; the kernel tells us their uid and pid (SO_PEERCRED).
class Server {
 public:
  static Result<Fd> listen_at(const std::string& path);

  Server(EventLoop& loop, Fd listener, const Router& router);

  void set_quota(const UserQuota& quota) { quota_ = quota; }

 private:
  struct Client {
    ucred caller;
    std::shared_ptr<Peer> peer;
  };

  void accept_client();
  void watch_listener();
  void limit_backlog();
  void drop(std::list<Client>::iterator client);

  EventLoop& loop_;
  Fd listener_;
  const Router& router_;
  UserQuota quota_;
  std::list<Client> clients_;
  std::multiset<uid_t> user_connections_;  // The uid of each client that the quota binds.
  EventLoop::Wait wait_;
  EventLoop::Wait backlog_check_;
};

}  // namespace tidemark
