#include "daemon/peer.h"

namespace tidemark {
namespace {

// The gateway has many questions open at once, and their replies must not pile up without end.
constexpr Bytes kLargeReply = 8 * kMiB;
constexpr Bytes kMostBeforeLargeReply = 128 * kMiB;

}  // namespace

Peer::Peer(EventLoop& loop, Channel channel, std::size_t most_open, Handlers handlers)
    : loop_(loop),
      channel_(std::move(channel)),
      most_open_(most_open),
      handlers_(std::move(handlers)) {
  watch();
}

void Peer::send(Frame message) {
  if (!channel_.has_unsent()) last_read_ = now();
  channel_.queue(std::move(message));
  std::ignore = channel_.flush(std::exchange(enclosed_, {}));  // serve() will meet any error.
  if (!serving_) watch();
  if (channel_.has_unsent()) handlers_.on_backlog();
}

void Peer::watch() {
  Waiting needed = open_ < most_open_ ? Waiting::to_read : Waiting::for_nothing;
  // A message that is buffered already will not make the socket readable, so wait for writable.
  if (channel_.has_unsent() || (needed == Waiting::to_read && channel_.may_hold_message()))
    needed = Waiting::to_write;
  if (std::exchange(waiting_, needed) == needed) return;
  wait_.reset();
  if (needed == Waiting::for_nothing) return;
  const bool reading = needed == Waiting::to_read;
  wait_ =
      loop_.when(channel_.fd(), reading ? EventLoop::Ready::to_read : EventLoop::Ready::to_write,
                 [this, reading] { serve(reading); });
}

void Peer::serve(bool readable) {
  const auto alive = shared_from_this();
  serving_ = true;
  if (!readable) last_read_ = now();
  const Status served =
      (readable ? channel_.fill() : channel_.flush()).and_then([this] { return take_message(); });
  serving_ = !served;
  if (served) return watch();
  wait_.reset();
  handlers_.on_closed();
}

// Takes one message at each turn of the loop, so that no peer can keep the others waiting.
Status Peer::take_message() {
  if (channel_.has_unsent() || open_ >= most_open_) return {};
  auto message = TRY(channel_.take());
  if (!message) return {};
  SendReply send_reply = [](const RawReply&) {};
  if (message->ask) {
    ++open_;
    send_reply = [weak = weak_from_this(), id = message->id](RawReply given) {
      if (const auto self = weak.lock()) self->reply(id, std::move(given));
    };
  }
  handlers_.on_message(*std::move(message), send_reply);
  return {};
}

void Peer::reply(const Omittable<Count>& id, RawReply reply) {
  --open_;
  if (reply.body.size() > kLargeReply && unsent() > kMostBeforeLargeReply)
    reply = RawReply::of({"the daemon is busy; try again"});
  send(Frame::of({.id = id, .status = reply.status}, Nothing(), std::move(reply.body)));
}

}  // namespace tidemark
