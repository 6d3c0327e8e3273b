#include "gateway/fixture.h"

namespace tidemark::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Reporter : public GatewayTest {
 protected:
  void SetUp() override { launch({{"listeners", 0}}); }

  static Json failed_run() {
    return Json::parse(R"({
      "run_id": "7", "command": ["make"], "outcome": "failure", "exit_code": 2, "duration": 1.5,
      "resources": {"cpu_total_seconds": 0.25, "max_rss_bytes": 4096, "max_memory_bytes": 2048}})");
  }
  void report(const std::string& kind, const Json& settings, const std::string& output = "") {
    send({{"report", kind},
          {"letter", "1"},
          {"settings", settings},
          {"event", "failure"},
          {"job", "nightly"},
          {"run", failed_run()},
          {"stdout", output},
          {"stderr", ""}});
  }
  static std::string hook(const Listener& server) {
    return fmt::format("http://127.0.0.1:{}/secret", server.port());
  }
  // Answers one request to `receiver`, and gives it.
  std::pair<std::string, std::string> respond(const std::string& status) {
    Peer client = receiver.accept();
    auto request = client.read_http();
    client.send("HTTP/1.1 " + status + "\r\nContent-Length: 0\r\n\r\n");
    return request;
  }
  // Reports by mail, and plays the server up to its list of extensions.
  Peer greet_mailer(Json settings, const std::string& output = "") {
    settings.update({{"from", "Cron <cron@example.org>"},
                     {"to", {"a@example.org", "b@example.org"}},
                     {"smtp_host", "127.0.0.1"},
                     {"smtp_port", receiver.port()}});
    report("mail", settings, output);
    Peer client = receiver.accept();
    client.send("220 test\r\n");
    EXPECT_THAT(step(client, "250-test\r\n250 AUTH PLAIN"), StartsWith("EHLO"));
    return client;
  }
  static std::string step(Peer& client, const std::string& reply) {
    std::string command(trim(client.read_through("\r\n")));
    client.send(reply + "\r\n");
    return command;
  }
  void expect_failure(const std::string& kind, const std::string& reason, bool may_pass = false) {
    const Json told = receive();
    EXPECT_EQ(told["kind"], kind);
    EXPECT_EQ(told["may_pass"], may_pass);
    EXPECT_THAT(told.value("error", ""), AllOf(HasSubstr(reason), Not(HasSubstr("secret"))));
  }

  Listener receiver{SOCK_STREAM};
};

TEST_F(Reporter, PostsAWebhook) {
  report("webhook", {{"url", hook(receiver)}, {"method", "PUT"}, {"headers", {{"X-Key", "k"}}}},
         "\"quoted\"\n");
  const auto [head, body] = respond("200 OK");
  EXPECT_THAT(head, AllOf(StartsWith("PUT /secret "), HasSubstr("X-Key: k\r\n"),
                          HasSubstr("Content-Type: application/json\r\n")));
  EXPECT_EQ(Json::parse(body)["stdout"], "\"quoted\"\n");
  EXPECT_THAT(Json::parse(body).value("text", ""), StartsWith("Job nightly failed"));
  EXPECT_EQ(receive(), Json::parse(R"({"tell": "reported", "kind": "webhook", "letter": "1",
                                       "error": null, "may_pass": false})"));
}

TEST_F(Reporter, AServersErrorMayPassButNotARefusal) {
  report("webhook", {{"url", hook(receiver)}});
  respond("503 Busy");
  expect_failure("webhook", "the server answered 503", true);
  report("webhook", {{"url", hook(receiver)}});
  respond("404 Not Found");
  expect_failure("webhook", "the server answered 404");
}

TEST_F(Reporter, FollowsNoRedirect) {
  report("webhook", {{"url", hook(receiver)}});
  respond("307 Moved\r\nLocation: " + hook(receiver));
  expect_failure("webhook", "307");
}

TEST_F(Reporter, SpeaksOnlyHttpToAWebhook) {
  report("webhook", {{"url", "file://" + scratch.write("secret", "")}});
  expect_failure("webhook", "Unsupported protocol");
}

TEST_F(Reporter, VerifiesCertificates) {
  ASSERT_EQ(hang_up(), 0);
  launch({{"tls", make_tls_identity()}});  // It serves as its own untrusted receiver.
  report("webhook", {{"url", url("/secret", "https")}});
  expect_failure("webhook", "certificate");
}

TEST_F(Reporter, ABrokenTemplateIsAFailedReport) {
  report("webhook", {{"url", hook(receiver)}, {"body", "{{#name}}"}});
  expect_failure("webhook", "the template is broken");
}

TEST_F(Reporter, AStuckWebhookDelaysNeitherAnotherNorTheExit) {
  const Listener silent(SOCK_STREAM);
  for (int i = 0; i < 20; ++i) report("webhook", {{"url", hook(silent)}, {"timeout", 3600}});
  report("webhook", {{"url", hook(receiver)}, {"body", "{{name}}"}});
  EXPECT_EQ(respond("200 OK").second, "nightly");
  EXPECT_EQ(hang_up(), 0);
}

TEST_F(Reporter, SendsMail) {
  Peer client = greet_mailer({{"username", "me"}, {"password", "secret"}}, "one\n.\nQUIT\n");
  EXPECT_EQ(step(client, "334 "), "AUTH PLAIN");
  EXPECT_EQ(step(client, "235 ok"), "AG1lAHNlY3JldA==");
  EXPECT_EQ(step(client, "250 ok"), "MAIL FROM:<cron@example.org>");
  EXPECT_EQ(step(client, "250 ok"), "RCPT TO:<a@example.org>");
  EXPECT_EQ(step(client, "250 ok"), "RCPT TO:<b@example.org>");
  EXPECT_EQ(step(client, "354 go on"), "DATA");
  EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr("\r\nSubject: Job nightly failed on "));
  scratch.write("body", client.read_through("\r\n.\r\n"));
  EXPECT_THAT(shell("base64 -di body").out, AllOf(HasSubstr("CPU time:    0.25 s\r\n"),
                                                  HasSubstr("output:\r\none\r\n.\r\nQUIT\r\n")));
  client.send("250 ok\r\n");
  EXPECT_EQ(step(client, "221 bye"), "QUIT");
}

TEST_F(Reporter, GivesUpOnMailThatIsRefused) {
  Peer client = greet_mailer(Json::object());
  step(client, "550 no");
  EXPECT_EQ(step(client, "221 bye"), "QUIT");
  expect_failure("mail", "550");
}

TEST_F(Reporter, SendsNoPasswordWhenStarttlsIsNotOffered) {
  Peer client = greet_mailer({{"starttls", true}, {"username", "me"}, {"password", "secret"}});
  client.send("221 bye\r\n");
  EXPECT_THAT(client.read_to_end(), Not(HasSubstr("AUTH")));
  expect_failure("mail", "SSL");
}

TEST_F(Reporter, SendsStatsdDatagramsInOrder) {
  const Listener statsd(SOCK_DGRAM);
  const Json settings{{"host", "localhost"}, {"port", statsd.port()}, {"prefix", "p"}};
  send({{"statsd", "start"}, {"settings", settings}});
  send({{"statsd", "stop"}, {"settings", settings}, {"run", failed_run()}});
  EXPECT_EQ(statsd.receive(), "p.start:1|g\n");
  EXPECT_THAT(statsd.receive(), AllOf(StartsWith("p.stop:1|g\n"), HasSubstr("p.max_rss:4096|g\n")));
}

}  // namespace
}  // namespace tidemark::test
