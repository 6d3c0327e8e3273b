#pragma once

#include <unistd.h>

#include "daemon/event_loop.h"
#include "protocol/channel.h"
#include "protocol/operations.h"

namespace tidemark {

// Sends a reply. Call it once, on the loop. It does nothing if whoever asked has gone.
using SendReply = std::function<void(RawReply)>;

// The daemon's end of a connection. It never blocks. While replies wait to be sent, it takes no
// further request from that connection.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  struct Handlers {
    std::function<void(Message message, const SendReply& reply)> on_message;
    std::function<void()> on_closed;           // May drop the peer.
    std::function<void()> on_backlog = [] {};  // A reply was too large to be sent at once.
  };

  // No more than `most_open` of the peer's requests are worked on at once.
  Peer(EventLoop& loop, Channel channel, std::size_t most_open, Handlers handlers);

  void send(Frame message);
  // Tells a client that something has changed, which it can then ask about.
  void wake() { send(Frame::of({.tell = "wake"})); }
  // Sends these descriptors with the next message.
  void enclose(std::vector<int> descriptors) { enclosed_ = std::move(descriptors); }
  [[nodiscard]] Bytes unsent() const { return channel_.unsent(); }
  // When the other end last read some of what we sent.
  [[nodiscard]] Instant last_read() const { return last_read_; }

 private:
  enum class Waiting : std::uint8_t { for_nothing, to_read, to_write };

  void watch();
  void serve(bool readable);
  Status take_message();
  void reply(const Omittable<Count>& id, RawReply reply);

  EventLoop& loop_;
  Channel channel_;
  std::size_t most_open_;
  Handlers handlers_;
  std::size_t open_ = 0;
  std::vector<int> enclosed_;
  Instant last_read_;
  Waiting waiting_ = Waiting::for_nothing;
  bool serving_ = false;
  EventLoop::Wait wait_;
};

}  // namespace tidemark
