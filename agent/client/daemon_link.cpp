#include "client/daemon_link.h"

#include <unistd.h>

namespace tidemark {

Result<DaemonLink> DaemonLink::open(const std::string& socket) {
  Fd connection = TRY(connect_to(socket));
  const ucred daemon = TRY(peer_of(connection.get()));
  if (daemon.uid != 0 && daemon.uid != geteuid())
    return fail("{} is another user's socket", socket);
  return DaemonLink(std::move(connection));
}

Result<Message> DaemonLink::await_reply(Instant deadline) {
  for (bool late = false;; late = now() > deadline) {
    std::ignore = channel_.flush();  // A daemon that has hung up may have said why.
    while (auto message = TRY(channel_.take())) {
      if (message->head.contains("status")) return *std::move(message);
      woken_ = true;
    }
    if (late) return fail("the daemon did not answer in time");
    const Seconds retry_sending(0.001);
    wait_readable({channel_.fd()}, channel_.has_unsent() ? now() + retry_sending : deadline);
    TRY(channel_.fill());
  }
}

Result<std::string> DaemonLink::ask(Json request, Seconds patience,
                                    const std::function<void()>& meanwhile) {
  if (lost_) return tl::unexpected(*lost_);
  channel_.queue(std::move(request));
  if (meanwhile && channel_.flush()) meanwhile();
  auto reply = await_reply(now() + patience);
  if (!reply) return tl::unexpected(lost_.emplace(Error{reply.error().message}));
  const int status = reply->head.value("status", 0);
  if (status / 100 == 2) return std::move(reply->body);
  return tl::unexpected(Error{Json::parse(reply->body).value("error", ""), status});
}

Result<Json> DaemonLink::ask_json(Json request, Seconds patience,
                                  const std::function<void()>& meanwhile) {
  return Json::parse(TRY(ask(std::move(request), patience, meanwhile)));
}

bool DaemonLink::tell(Json message) {
  if (lost_ || !channel_.flush() || channel_.has_unsent()) return false;
  channel_.queue(std::move(message));
  return channel_.flush().has_value();
}

bool DaemonLink::was_woken() {
  if (lost_) return false;
  if (const auto sound = channel_.flush().and_then([this] { return channel_.fill(); }); !sound)
    lost_ = sound.error();
  while (channel_.take().value_or(std::nullopt)) woken_ = true;
  return std::exchange(woken_, false);
}

}  // namespace tidemark
