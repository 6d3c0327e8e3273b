// The one framing of sockets and spools: a message is a JSON object on one line, and then as many
// bytes of body as its field `bytes` says.
#pragma once

#include "base/json.h"

namespace tidemark {

// The fields that any message may have besides those of its content.
struct Envelope {
  Omittable<std::string> ask;   // The verb of a request that awaits a reply.
  Omittable<std::string> tell;  // The verb of a request that gets no reply.
  Omittable<Count> id;          // A reply repeats the id of its request.
  Omittable<unsigned> status;   // The HTTP status of a reply.
  Omittable<uid_t> caller;      // The ordinary user for whom the gateway asks.
  Omittable<Bytes> bytes;
};
JSON_FIELDS(Envelope, ask, tell, id, status, caller, bytes)

// A message to be sent. Its line is apart from its body, so that a large body is not copied.
struct Frame {
  std::string line;
  std::string body;

  template <typename Content = Nothing>
  static Frame of(Envelope envelope, const Content& content = {}, std::string body = {}) {
    if (!body.empty()) envelope.bytes = body.size();
    return {merged_json(envelope, content) + '\n', std::move(body)};
  }
};

// A message that has arrived.
struct Message : Envelope {
  JsonDocument content;
  std::string body;
};

// Cuts bytes into messages.
class FrameReader {
 public:
  // `expects_large` sets aside room for a body as soon as its size is known.
  explicit FrameReader(bool expects_large = false) : expects_large_(expects_large) {}

  void append(std::string_view bytes) { unread_ += bytes; }
  // The next whole message. A malformed line is an error, after which reading can go on.
  Result<std::optional<Message>> take();

  [[nodiscard]] std::size_t unread() const { return unread_.size(); }
  [[nodiscard]] bool is_within_message() const { return arriving_ || !unread_.empty(); }
  [[nodiscard]] bool may_hold_message() const {
    return !arriving_ && unread_.find('\n', searched_) != std::string::npos;
  }
  // At the end of the bytes: the message whose body was cut short, if there is one.
  std::optional<Message> take_without_body() { return std::exchange(arriving_, std::nullopt); }

 private:
  Status take_line();

  bool expects_large_;
  std::string unread_;
  std::size_t searched_ = 0;         // This much of unread_ holds no line end.
  std::optional<Message> arriving_;  // The message whose body is still to come.
};

}  // namespace tidemark
