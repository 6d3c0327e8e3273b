// Keeps clients from holding more than their share. When room runs out, whoever has kept us
// waiting longest gives way, so that no number of idle or slow clients shuts out a prompt one.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <vector>

namespace tidemark {

struct Connection : std::enable_shared_from_this<Connection> {
  explicit Connection(boost::asio::ip::tcp::socket accepted)
      : socket(std::move(accepted)), deadline(socket.get_executor()) {}

  // Gives the client its time for one step. After that the connection closes.
  void wait_for_client();
  void close();

  boost::asio::ip::tcp::socket socket;
  boost::asio::steady_timer deadline;
  bool waits_for_answer = false;  // The delay is then ours.
  std::shared_ptr<const std::string> sending;
};

// Knows the open connections. Each belongs to the coroutine that serves it.
class Connections {
 public:
  // Takes half of the descriptors at most, which leaves the reporters theirs.
  Connections();

  std::shared_ptr<Connection> admit(boost::asio::ip::tcp::socket socket);
  // Closes slow readers until the responses held for them leave room for one more.
  void limit_unsent_bytes();

 private:
  [[nodiscard]] std::vector<std::shared_ptr<Connection>> stalest_first();

  std::size_t capacity_;
  std::vector<std::weak_ptr<Connection>> open_;
};

}  // namespace tidemark
