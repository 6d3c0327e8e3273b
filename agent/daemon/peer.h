#pragma once

#include <unistd.h>

#include <functional>
#include <memory>

#include "daemon/event_loop.h"
#include "protocol/channel.h"

namespace tidemark {

// The statuses are HTTP's, since the gateway passes them on.
struct Reply {
  enum Code : std::uint16_t {
    ok = 200,
    accepted = 202,
    bad_request = 400,
    forbidden = 403,
    not_found = 404,
    conflict = 409,
    too_large = 413,
    unavailable = 503
  };

  Code status = ok;
  std::string body;

  static Reply of(const Json& body, Code status = ok) { return {status, dump(body)}; }
  static Reply refusal(Code status, const std::string& why) { return of({{"error", why}}, status); }
  // An error's code, if it has one, is the status.
  static Reply from(const Result<Json>& answer, Code otherwise) {
    if (answer) return of(*answer);
    const Error& error = answer.error();
    return refusal(error.code >= bad_request ? static_cast<Code>(error.code) : otherwise,
                   error.message);
  }
};

// An error for Reply::from.
inline tl::unexpected<Error> refusal(Reply::Code status, std::string why) {
  return tl::unexpected(Error{std::move(why), status});
}

// Root and the daemon's own user see everything, and no quota binds them.
inline bool is_trusted(uid_t uid) { return uid == 0 || uid == geteuid(); }

// To be called once, on the loop. It does nothing if whoever asked has gone.
using Respond = std::function<void(Reply)>;

// The daemon's end of a connection. It never blocks, and a peer that does not read its replies is
// not heard until it does.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  struct Handlers {
    // It may throw Json::exception, which the peer hears as a bad request.
    std::function<void(const Json& message, const Respond& respond)> on_message;
    std::function<void()> on_closed;           // May drop the peer.
    std::function<void()> on_backlog = [] {};  // A reply was too large to be sent at once.
  };

  // No more than `most_open` of its questions are worked on at once.
  Peer(EventLoop& loop, Channel channel, std::size_t most_open, Handlers handlers);
  void start() { watch(); }

  void send(Json message, std::string body = {});
  // They go with the next message.
  void enclose(std::vector<int> descriptors) { enclosed_ = std::move(descriptors); }
  [[nodiscard]] Bytes unsent() const { return channel_.unsent(); }
  // When it last took some of what it is sent.
  [[nodiscard]] Instant last_read() const { return last_read_; }
  // The body of the message that is being handled.
  std::string take_body() { return std::exchange(body_, {}); }

 private:
  enum class Waiting : std::uint8_t { for_nothing, to_read, to_write };

  void watch();
  void serve(bool readable);
  Status take_message();
  void handle(const Json& message);

  EventLoop& loop_;
  Channel channel_;
  std::size_t most_open_;
  Handlers handlers_;
  std::size_t open_ = 0;
  std::vector<int> enclosed_;
  std::string body_;
  Instant last_read_;
  Waiting waiting_ = Waiting::for_nothing;
  bool serving_ = false;
  EventLoop::Wait wait_;
};

}  // namespace tidemark
