// The real gateway, with the test in the place of the core.
#pragma once

#include <sys/socket.h>

#include "gateway/peer.h"
#include "support/shell.h"

namespace tidemark::test {

class GatewayTest : public ShellTest {
 protected:
  ~GatewayTest() override;

  // `changes` replace fields of the usual GatewaySetup, whose tokens are "full" and "reader".
  void launch(const Json& changes = Json::object(), int descriptor_limit = 2048);
  // Closes the core's socket, and gives the gateway's wait status.
  int hang_up();

  void send(const Json& message) const { core.send(message.dump() + '\n'); }
  Json receive() { return Json::parse(core.read_through("\n")); }
  void answer(const Json& question, const std::string& body, int status = 200) const;
  // Expects this question next, but for its id.
  void serve(const std::string& expected, const std::string& body, int status = 200);

  [[nodiscard]] std::string url(const std::string& path, const std::string& scheme = "http") const;
  [[nodiscard]] Peer connect() const { return Peer::connected_to(listener.port()); }
  // A new connection on which this request has been sent, with the full token.
  [[nodiscard]] Peer get(const std::string& path) const;
  // Returns once the gateway has read all that was sent to it before.
  void catch_up() const { get("/node").read_http(); }
  // A self-signed one for 127.0.0.1, also left in certificate.pem.
  [[nodiscard]] Json make_tls_identity() const;
  [[nodiscard]] std::string log() const { return scratch.read("gateway.log"); }

  static constexpr const char* kCurl = "curl -q -sS --noproxy '*' -H 'Authorization: Bearer full' ";
  Listener listener{SOCK_STREAM};
  std::string trusted_certificates;  // The SSL_CERT_FILE of the next launch.
  Peer core;
  pid_t pid = 0;
};

}  // namespace tidemark::test
