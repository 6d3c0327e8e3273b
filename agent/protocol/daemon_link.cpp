#include "protocol/daemon_link.h"

#include <unistd.h>

namespace tidemark {

Result<DaemonLink> DaemonLink::open(const std::string& socket) {
  Fd connection = TRY(connect_to(socket));
  const ucred daemon = TRY(peer_of(connection.get()));
  if (daemon.uid != 0 && daemon.uid != geteuid())
    return fail("{} is another user's socket", socket);
  return DaemonLink(std::move(connection));
}

Status DaemonLink::exchange() {
  std::ignore = channel_.flush();  // A daemon that has hung up may have said why.
  TRY(channel_.fill());
  while (auto message = TRY(channel_.take())) {
    if (message->head.contains("status"))
      reply_ = std::move(message);
    else
      woken_ = true;
  }
  return {};
}

void DaemonLink::send_question(Json request, Seconds patience, std::string body) {
  if (lost_) return;
  channel_.queue(std::move(request), std::move(body));
  std::ignore = channel_.flush();
  deadline_ = now() + patience;
}

// It reads once more after the deadline, since it may be we who were held up.
bool DaemonLink::await_reply(Instant until) {
  for (bool is_late = false; !reply_ && !lost_ && !is_late;) {
    wait_readable({channel_.fd()}, std::min(until, deadline_),
                  channel_.has_unsent() ? channel_.fd() : -1);
    const Instant time = now();
    if (const Status sound = exchange(); !sound)
      lost_ = Error{sound.error().message};
    else if (!reply_ && time >= deadline_)
      lost_ = Error{"the daemon did not answer in time"};
    is_late = time >= until;
  }
  return reply_ || lost_;
}

Result<std::string> DaemonLink::take_reply() {
  await_reply(Instant::max());
  deadline_ = Instant::max();
  auto reply = std::exchange(reply_, std::nullopt);
  if (!reply) return tl::unexpected(*lost_);
  const int status = reply->head.value("status", 0);
  if (status / 100 == 2) return std::move(reply->body);
  return tl::unexpected(Error{Json::parse(reply->body).value("error", ""), status});
}

Result<std::string> DaemonLink::ask(Json request, Seconds patience) {
  send_question(std::move(request), patience);
  return take_reply();
}

Result<Json> DaemonLink::ask_json(Json request, Seconds patience) {
  return Json::parse(TRY(ask(std::move(request), patience)));
}

bool DaemonLink::tell(Json message, std::string body) {
  if (lost_ || !channel_.flush() || channel_.has_unsent()) return false;
  channel_.queue(std::move(message), std::move(body));
  return channel_.flush().has_value();
}

bool DaemonLink::was_woken() {
  if (lost_) return false;
  if (const Status sound = exchange(); !sound) lost_ = sound.error();
  return std::exchange(woken_, false);
}

}  // namespace tidemark
