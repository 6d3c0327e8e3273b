#include "protocol/daemon_link.h"

#include <unistd.h>

namespace tidemark {

std::string daemon_socket() {
  return unless_empty(environment("TIDEMARK_SOCKET")).value_or("/run/tidemark/agent.sock");
}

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
    if (message->status)
      reply_ = std::move(message);
    else
      woken_ = true;
  }
  return {};
}

void DaemonLink::send_question(Frame question, Seconds patience) {
  if (lost_) return;
  channel_.queue(std::move(question));
  std::ignore = channel_.flush();
  deadline_ = now() + patience;
}

// The socket is read once more after the deadline, in case this process was the one delayed.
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
  if (*reply->status / 100 == 2) return std::move(reply->body);
  return fail(error_kind(*reply->status), "{}", TRY(from_json<Refusal>(reply->body)).error);
}

bool DaemonLink::tell(Frame message) {
  if (lost_ || !channel_.flush() || channel_.has_unsent()) return false;
  channel_.queue(std::move(message));
  return channel_.flush().has_value();
}

bool DaemonLink::was_woken() {
  if (lost_) return false;
  if (const Status sound = exchange(); !sound) lost_ = Error{sound.error().message};
  return std::exchange(woken_, false);
}

}  // namespace tidemark
