#include "gateway/peer.h"

#include <netinet/in.h>

#include <stdexcept>

namespace tidemark::test {
namespace {

void check(bool worked, const std::string& what) {
  if (!worked) throw std::runtime_error("cannot " + what);
}

void await(const Fd& socket) {
  check(wait_readable({socket.get()}, now() + Seconds(30)), "wait any longer for a socket");
}

std::string receive_from(const Fd& socket) {
  await(socket);
  std::string bytes(65536, '\0');
  bytes.resize(std::max<ssize_t>(0, recv(socket.get(), bytes.data(), bytes.size(), 0)));
  return bytes;
}

std::string decrypt_from(SSL* tls) {
  std::string bytes(65536, '\0');
  bytes.resize(std::max(0, SSL_read(tls, bytes.data(), static_cast<int>(bytes.size()))));
  return bytes;
}

sockaddr_in loopback(int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
}

sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

}  // namespace

Peer Peer::connected_to(int port) {
  Fd client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(port);
  // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): a failed socket fails here too.
  check(connect(client.get(), generic(address), sizeof address) == 0, "connect");
  return Peer(std::move(client));
}

bool Peer::serve_tls(const std::string& folder) {
  const timeval patience{.tv_sec = 30};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  tls_.reset(SSL_new(context.get()), SSL_free);
  check(
      SSL_use_certificate_chain_file(tls_.get(), (folder + "/certificate.pem").c_str()) == 1 &&
          SSL_use_PrivateKey_file(tls_.get(), (folder + "/key.pem").c_str(), SSL_FILETYPE_PEM) == 1,
      "use the certificate");
  SSL_set_fd(tls_.get(), socket_.get());
  return SSL_accept(tls_.get()) == 1;
}

void Peer::send(std::string_view bytes) const {
  check(tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0
             : write_all(socket_.get(), bytes).has_value(),
        "send");
}

bool Peer::read_more() {
  const std::string more = tls_ ? decrypt_from(tls_.get()) : receive_from(socket_);
  unread_ += more;
  return !more.empty();
}

std::string Peer::read_through(std::string_view end) {
  while (unread_.find(end) == std::string::npos) check(read_more(), "read on after: " + unread_);
  return read_bytes(unread_.find(end) + end.size());
}

std::string Peer::read_bytes(std::size_t count) {
  while (unread_.size() < count) check(read_more(), "read all that was promised");
  std::string taken = unread_.substr(0, count);
  unread_.erase(0, count);
  return taken;
}

std::string Peer::read_to_end() {
  while (read_more()) continue;
  return read_bytes(unread_.size());
}

std::pair<std::string, std::string> Peer::read_http() {
  const std::string head = read_through("\r\n\r\n");
  const std::string_view label = "Content-Length: ";
  const auto at = head.find(label);
  return {head,
          read_bytes(at == std::string::npos ? 0 : std::stoul(head.substr(at + label.size())))};
}

Listener::Listener(int type) : socket_(socket(AF_INET, type | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): a failed socket fails here too.
  check(bind(fd(), generic(address), size) == 0 && getsockname(fd(), generic(address), &size) == 0,
        "bind");
  check(type == SOCK_DGRAM || listen(fd(), SOMAXCONN) == 0, "listen");
  port_ = ntohs(address.sin_port);
}

Peer Listener::accept() const {
  await(socket_);
  return Peer(Fd(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC)));
}

std::string Listener::receive() const { return receive_from(socket_); }

}  // namespace tidemark::test
