#pragma once

#include <list>
#include <map>

#include "config/config.h"
#include "daemon/router.h"

namespace tidemark {

// The Unix socket. Anyone may connect, and is known by the kernel's word alone.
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
  std::map<uid_t, std::size_t> connections_;  // Of those whom the quota binds.
  std::size_t user_connections_ = 0;
  EventLoop::Wait wait_;
  EventLoop::Wait backlog_check_;
};

}  // namespace tidemark
