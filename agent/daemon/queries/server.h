#pragma once

#include <list>
#include <map>

#include "daemon/jobs/runs.h"
#include "daemon/measuring.h"
#include "daemon/queries/job_queries.h"

namespace tidemark {

// The Unix socket. Anyone may connect, and is known by the kernel's word alone.
class Server {
 public:
  static Result<Fd> listen_at(const std::string& path);

  Server(EventLoop& loop, Fd listener, Measuring& measuring, Runs& runs, Queries& queries);

  void set_quota(const UserQuota& quota) { quota_ = quota; }

 private:
  struct Client {
    ucred caller;
    std::shared_ptr<Peer> peer;
    std::optional<RunHeader> run;  // The one that it reports on.
  };

  void accept_client();
  void watch_listener();
  void hear(Client& client, const Json& message, const Respond& respond);
  void hear_of_run(Client& client, const std::string& told, const Json& message);
  void limit_backlog();
  void drop(std::list<Client>::iterator client);

  EventLoop& loop_;
  Fd listener_;
  Measuring& measuring_;
  Runs& runs_;
  Queries& queries_;
  UserQuota quota_;
  std::list<Client> clients_;
  std::map<uid_t, std::size_t> connections_;  // Of those whom the quota binds.
  std::size_t user_connections_ = 0;
  EventLoop::Wait wait_;
  EventLoop::Wait backlog_check_;
};

}  // namespace tidemark
