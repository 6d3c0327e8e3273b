// The gateway's end of its socket to the core.
// Replies may overtake each other. The core's other messages are orders.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <map>

#include "gateway/http/routes.h"
#include "protocol/framing.h"

namespace tidemark {

// When the core is gone or talks nonsense, an exception leaves the loop's run().
class CoreLink {
 public:
  using OnOrder = std::function<void(const GatewayOrder&)>;

  CoreLink(boost::asio::io_context& loop, int fd);

  // Blocks until the core's first message has come.
  GatewaySetup read_setup();
  void listen(OnOrder on_order);

  // Replies 503 when too many questions are open.
  void ask(const Question& question, Responder reply);
  // Tells the core how a delivery went. Any thread may call this.
  void tell(const DeliveryResult& result);

 private:
  struct OpenQuestion {
    const Route* route;
    std::vector<Responder> replies;
  };

  boost::asio::awaitable<void> read_messages(OnOrder on_order);
  void answer(Message message);
  void send(const std::string& line);
  boost::asio::awaitable<void> write_messages();

  boost::asio::local::stream_protocol::socket socket_;
  FrameReader reader_{/*expects_large=*/true};
  std::vector<char> buffer_ = std::vector<char>(64 * kKiB);
  std::string unsent_;
  bool writing_ = false;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, OpenQuestion> open_;
};

}  // namespace tidemark
