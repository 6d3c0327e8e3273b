// Loopback sockets, for the clients and the receivers that a test plays. A wait that lasts half a
// minute throws.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace tidemark::test {

class Peer {
 public:
  explicit Peer(Fd socket = {}) : socket_(std::move(socket)) {}
  static Peer connected_to(int port);

  void send(std::string_view bytes) const;
  std::string read_through(std::string_view end);
  std::string read_bytes(std::size_t count);
  std::string read_to_end();
  // The head and the body of one request or response.
  std::pair<std::string, std::string> read_http();

 private:
  bool read_more();

  Fd socket_;
  std::string unread_;
};

// On a port of the kernel's choice. `type` is SOCK_STREAM or SOCK_DGRAM.
class Listener {
 public:
  explicit Listener(int type);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] Peer accept() const;
  [[nodiscard]] std::string receive() const;

 private:
  Fd socket_;
  int port_ = 0;
};

}  // namespace tidemark::test
