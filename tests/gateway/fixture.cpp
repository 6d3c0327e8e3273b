#include "gateway/fixture.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

namespace tidemark::test {
namespace {

[[noreturn]] void become_gateway(std::array<int, 3> from_stderr_on, rlim_t descriptor_limit,
                                 const std::string& trusted) {
  for (int& fd : from_stderr_on) fd = fcntl(fd, F_DUPFD_CLOEXEC, 10);  // Out of each other's way.
  for (int target = STDERR_FILENO; const int fd : from_stderr_on) dup2(fd, target++);
  const rlimit files{descriptor_limit, descriptor_limit};
  setrlimit(RLIMIT_NOFILE, &files);
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  setenv("no_proxy", "*", 1);
  setenv("SSL_CERT_FILE", trusted.c_str(), 1);
  execl(TIDEMARK_GATEWAY, TIDEMARK_GATEWAY, nullptr);
  _exit(127);
}

}  // namespace

GatewayTest::~GatewayTest() {
  if (pid > 0) EXPECT_EQ(hang_up(), 0) << log();
}

void GatewayTest::launch(const Json& changes, int descriptor_limit) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  core = Peer(Fd(ends[0]));
  const Fd far_end(ends[1]);
  const Fd log_file = open_file(scratch.path() / "gateway.log", O_WRONLY | O_CREAT).value();
  pid = fork();
  if (pid == 0)
    become_gateway({log_file.get(), far_end.get(), listener.fd()}, descriptor_limit,
                   trusted_certificates);

  Json setup = Json::parse(R"({
    "listeners": 1,
    "credentials": {
      "token": "full", "read_only_tokens": ["reader"],
      "app_tokens": {"billing": "billing-token"}, "reporter_tokens": {"farm": "farm-token"}}})");
  setup["core_pid"] = getpid();
  setup.update(changes);
  send(setup);
}

int GatewayTest::hang_up() {
  core = Peer();
  if (!eventually([this] { return !is_running(pid); })) kill(pid, SIGKILL);
  int status = 0;
  waitpid(std::exchange(pid, 0), &status, 0);
  return status;
}

void GatewayTest::answer(const Json& question, const std::string& body, int status) const {
  send({{"id", question.at("id")}, {"status", status}, {"bytes", body.size()}});
  core.send(body);
}

void GatewayTest::serve(const std::string& expected, const std::string& body, int status) {
  Json question = receive();
  answer(question, body, status);
  question.erase("id");
  EXPECT_EQ(question, Json::parse(expected));
}

std::string GatewayTest::url(const std::string& path, const std::string& scheme) const {
  return fmt::format("{}://127.0.0.1:{}{}", scheme, listener.port(), path);
}

Peer GatewayTest::get(const std::string& path) const {
  Peer client = connect();
  client.send("GET " + path + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer full\r\n\r\n");
  return client;
}

Json GatewayTest::make_tls_identity() const {
  const Finished made = shell(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
      "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem");
  EXPECT_EQ(made.status, 0) << made.err;
  return {{"certificate", scratch.read("certificate.pem")}, {"key", scratch.read("key.pem")}};
}

}  // namespace tidemark::test
