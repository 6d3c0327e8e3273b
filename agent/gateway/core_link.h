// The gateway's end of its socket to the core.
//
// A message is a line of JSON. A question carries an "id", and its answer, which may overtake
// others, is {"id", "status", "bytes": N} followed by N bytes. The core's other messages are
// orders.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <map>

#include "gateway/http/ask.h"

namespace tidemark {

// When the core is gone or talks nonsense, an exception leaves the loop's run().
class CoreLink {
 public:
  using OnOrder = std::function<void(const Json&)>;

  CoreLink(boost::asio::io_context& loop, int fd);

  // Blocks.
  Json read_first_message();
  void listen(OnOrder on_order);

  // Replies 503 when too many questions are open.
  void ask(Json question, Responder reply);
  // From any thread.
  void tell(const Json& message);

 private:
  struct Question {
    std::string method;
    std::vector<Responder> replies;
  };

  Json take_line(std::size_t length);
  boost::asio::awaitable<void> read_messages(OnOrder on_order);
  void answer(const Json& header, std::string body);
  void send(const std::string& line);
  boost::asio::awaitable<void> write_messages();

  boost::asio::local::stream_protocol::socket socket_;
  std::string unread_;
  std::string unsent_;
  bool writing_ = false;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, Question> open_;
};

}  // namespace tidemark
