#include "daemon/server.h"

#include <sys/stat.h>

#include <filesystem>

#include "daemon/measuring.h"
#include "store/state_folder.h"

namespace tidemark {
namespace {

// A named run has one connection to be measured, and one to be recorded.
constexpr std::size_t kConnectionsARun = 2;
// Past this much of unsent replies, clients that have taken nothing for this long are dropped.
constexpr Bytes kMostBacklog = 64 * kMiB;
constexpr Seconds kLongestStall{0.2};

}  // namespace

Result<Fd> Server::listen_at(const std::string& path) {
  const sockaddr_un address = TRY(socket_address(path));
  if (!retry_briefly([&] { return !connect_to(path); }))
    return fail("another daemon answers at {}", path);
  std::error_code ignored;  // Binding says what is wrong.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  if (std::filesystem::is_socket(path, ignored)) unlink(path.c_str());

  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
  const int bound =
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  umask(mask);
  if (bound != 0 || listen(listener.get(), SOMAXCONN) != 0)
    return fail_errno("cannot listen at {}", path);
  return listener;
}

Server::Server(EventLoop& loop, Fd listener, const Router& router)
    : loop_(loop), listener_(std::move(listener)), router_(router) {
  watch_listener();
}

void Server::watch_listener() {
  wait_ = loop_.when(listener_.get(), EventLoop::Ready::to_read, [this] { accept_client(); });
}

void Server::accept_client() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && errno == EMFILE) wait_ = loop_.after(Seconds(0.1), [this] { watch_listener(); });
  const auto caller = peer_of(socket.get());
  if (!caller) return;
  const bool trusted = is_trusted(caller->uid);
  Channel channel(std::move(socket), trusted ? Channel::Trust::full : Channel::Trust::none);
  if (!trusted) {
    // Half of the trees and of the descriptors are kept for our own jobs.
    const auto room = std::min<std::size_t>(Measuring::kMostTrees, sysconf(_SC_OPEN_MAX)) / 2;
    if (user_connections_.count(caller->uid) >= quota_.live_runs * kConnectionsARun ||
        user_connections_.size() >= room) {
      const auto reply =
          RawReply::of({"you have too many runs going at once; see userQuota.liveRuns"});
      channel.queue(Frame::of({.status = reply.status}, Nothing(), reply.body));
      std::ignore = channel.flush();
      return;
    }
    user_connections_.insert(caller->uid);
  }
  const auto client = clients_.insert(clients_.end(), {*caller});
  const auto on_message = [this, client](Message message, const SendReply& reply) {
    router_.dispatch({client->caller.uid, client->caller.pid, client->peer.get()},
                     std::move(message), reply);
  };
  client->peer = std::make_shared<Peer>(
      loop_, std::move(channel), 1,
      Peer::Handlers{on_message, [this, client] { drop(client); },
                     [this] { backlog_check_ = loop_.after({}, [this] { limit_backlog(); }); }});
}

// The client that read last is spared, so that one reply of any size can always be taken slowly.
void Server::limit_backlog() {
  std::multimap<Instant, std::list<Client>::iterator> behind;
  Bytes backlog = 0;
  for (auto client = clients_.begin(); client != clients_.end(); ++client) {
    if (client->peer->unsent() < kMiB) continue;
    behind.emplace(client->peer->last_read(), client);
    backlog += client->peer->unsent();
  }
  for (; behind.size() > 1 && backlog > kMostBacklog; behind.erase(behind.begin())) {
    const auto [last_read, client] = *behind.begin();
    if (now() < last_read + kLongestStall) {
      backlog_check_ = loop_.after(last_read + kLongestStall - now(), [this] { limit_backlog(); });
      return;
    }
    backlog -= client->peer->unsent();
    drop(client);
  }
}

void Server::drop(std::list<Client>::iterator client) {
  router_.disconnected(*client->peer);
  if (const uid_t uid = client->caller.uid; !is_trusted(uid))
    user_connections_.erase(user_connections_.find(uid));
  clients_.erase(client);
}

}  // namespace tidemark
