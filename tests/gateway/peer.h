// Loopback sockets, for the clients and the receivers that a test plays. A wait that lasts half a
// minute throws.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

namespace tidemark::test {

class Peer {
 public:
  explicit Peer(Fd socket = {}) : socket_(std::move(socket)) {}
  static Peer connected_to(int port);

  // From now on it is a TLS server with the certificate.pem and key.pem of that folder. Says
  // whether the handshake succeeded.
  bool serve_tls(const std::string& folder);

  void send(std::string_view bytes) const;
  std::string read_through(std::string_view end);
  std::string read_bytes(std::size_t count);
  std::string read_to_end();
  // The head and the body of one request or response.
  std::pair<std::string, std::string> read_http();

 private:
  bool read_more();

  Fd socket_;
  std::shared_ptr<SSL> tls_;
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
