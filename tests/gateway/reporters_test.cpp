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
  // The notification is named after the kind of its reporter.
  void report(const std::string& kind, const Json& settings, const std::string& output = "") {
    const Json told{
        {"event", "failure"}, {"job", "nightly"}, {"run", failed_run()}, {"stdout", output}};
    send({{"deliver", {{"notification", kind}, {"report", told}, {kind, settings}}}});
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
  // Reports by mail, and takes the call.
  Peer accept_mailer(const Json& changes, const std::string& output = "") {
    Json settings{{"from", "Cron <cron@example.org>"},
                  {"to", {"a@example.org", "b@example.org"}},
                  {"smtp_host", "127.0.0.1"},
                  {"smtp_port", receiver.port()},
                  {"username", "me"},
                  {"password", "secret"}};
    settings.update(changes);
    report("mail", settings, output);
    return receiver.accept();
  }
  // Plays the server up to its list of extensions.
  static void greet(Peer& client, const std::string& extension = "AUTH PLAIN") {
    client.send("220 test\r\n");
    EXPECT_THAT(step(client, "250-test\r\n250 " + extension), StartsWith("EHLO"));
  }
  // Plays the rest, and gives the message.
  std::string take_mail(Peer& client) {
    EXPECT_EQ(step(client, "334 "), "AUTH PLAIN");
    EXPECT_EQ(step(client, "235 ok"), "AG1lAHNlY3JldA==");
    EXPECT_EQ(step(client, "250 ok"), "MAIL FROM:<cron@example.org>");
    EXPECT_EQ(step(client, "250 ok"), "RCPT TO:<a@example.org>");
    EXPECT_EQ(step(client, "250 ok"), "RCPT TO:<b@example.org>");
    EXPECT_EQ(step(client, "354 go on"), "DATA");
    std::string message = client.read_through("\r\n.\r\n");
    client.send("250 ok\r\n");
    EXPECT_EQ(step(client, "221 bye"), "QUIT");
    client = Peer();
    EXPECT_EQ(receive()["error"], nullptr);
    return message;
  }
  static std::string step(Peer& client, const std::string& reply) {
    std::string command(trim(client.read_through("\r\n")));
    client.send(reply + "\r\n");
    return command;
  }
  void expect_failure(const std::string& kind, const std::string& reason,
                      bool is_transient = false) {
    const Json told = receive();
    EXPECT_EQ(told["notification"], kind);
    EXPECT_EQ(told["is_transient"], is_transient);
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
  const Json told = receive();
  EXPECT_EQ(told.at("notification"), "webhook");
  EXPECT_EQ(told.at("error"), nullptr);
  EXPECT_EQ(told.at("is_transient"), false);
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
  Peer client = accept_mailer(Json::object(), "one\n.\nQUIT\n");
  greet(client);
  const std::string message = take_mail(client);
  EXPECT_THAT(message, HasSubstr("\r\nSubject: Job nightly failed on "));
  scratch.write("body", message.substr(message.find("\r\n\r\n")));
  EXPECT_THAT(shell("base64 -di body").out, AllOf(HasSubstr("CPU time:    0.25 s\r\n"),
                                                  HasSubstr("output:\r\none\r\n.\r\nQUIT\r\n")));
}

TEST_F(Reporter, GivesUpOnMailThatIsRefused) {
  Peer client = accept_mailer({{"username", ""}});
  greet(client);
  step(client, "550 no");
  EXPECT_EQ(step(client, "221 bye"), "QUIT");
  expect_failure("mail", "550");
}

// To libcurl any name under localhost is loopback, while to us it may be another host's.
TEST_F(Reporter, SendsNoPasswordWhenStarttlsIsNotOffered) {
  for (const Json& settings : {Json{{"starttls", true}}, Json{{"smtp_host", "mail.localhost"}}}) {
    Peer client = accept_mailer(settings);
    greet(client);
    client.send("221 bye\r\n");
    EXPECT_THAT(client.read_to_end(), Not(HasSubstr("AUTH")));
    expect_failure("mail", "does not offer STARTTLS");
  }
}

// The receiver has a certificate for 127.0.0.1, which the gateway trusts.
class TlsReporter : public Reporter {
 protected:
  void SetUp() override {
    std::ignore = make_tls_identity();
    trusted_certificates = scratch.write("trusted.pem", scratch.read("certificate.pem"));
    Reporter::SetUp();
  }
  bool shake_hands(Peer& client) const { return client.serve_tls(scratch.path()); }
  Peer upgraded_mailer(bool& shook_hands) {
    Peer client = accept_mailer({{"starttls", true}});
    greet(client, "STARTTLS");
    EXPECT_EQ(step(client, "220 go on"), "STARTTLS");
    shook_hands = shake_hands(client);
    return client;
  }
};

TEST_F(TlsReporter, PostsAWebhook) {
  report("webhook",
         {{"url", fmt::format("https://127.0.0.1:{}/", receiver.port())}, {"body", "{{name}}"}});
  Peer client = receiver.accept();
  ASSERT_TRUE(shake_hands(client));
  EXPECT_EQ(client.read_http().second, "nightly");
  client.send("HTTP/1.1 204 No Content\r\n\r\n");
  client = Peer();
  EXPECT_EQ(receive()["error"], nullptr);
}

TEST_F(TlsReporter, SendsMailEncryptedFromTheFirstByte) {
  Peer client = accept_mailer({{"tls", true}});
  ASSERT_TRUE(shake_hands(client));
  greet(client);
  EXPECT_THAT(take_mail(client), HasSubstr("Subject: Job nightly failed"));
}

TEST_F(TlsReporter, SendsMailAfterStarttls) {
  bool shook_hands = false;
  Peer client = upgraded_mailer(shook_hands);
  ASSERT_TRUE(shook_hands);
  EXPECT_THAT(step(client, "250-test\r\n250 AUTH PLAIN"), StartsWith("EHLO"));
  EXPECT_THAT(take_mail(client), HasSubstr("Subject: Job nightly failed"));
}

TEST_F(TlsReporter, SendsNothingUnderACertificateForAnotherName) {
  report("webhook", {{"url", fmt::format("https://localhost:{}/secret", receiver.port())}});
  Peer client = receiver.accept();
  if (shake_hands(client)) EXPECT_EQ(client.read_to_end(), "");
  expect_failure("webhook", "certificate");
}

TEST_F(TlsReporter, SendsNoMailUnderACertificateThatIsNotTrusted) {
  std::ignore = make_tls_identity();
  Peer client = accept_mailer({{"tls", true}});
  EXPECT_FALSE(shake_hands(client));
  client = Peer();
  expect_failure("mail", "certificate");
  bool shook_hands = true;
  upgraded_mailer(shook_hands);
  EXPECT_FALSE(shook_hands);
  expect_failure("mail", "certificate");
}

TEST_F(Reporter, SendsStatsdDatagramsInOrder) {
  const Listener statsd(SOCK_DGRAM);
  const Json sink{{"host", "localhost"}, {"port", statsd.port()}};
  const std::array datagrams{"p.start:1|g\n", "p.stop:1|g\np.max_rss:4096|g\n"};
  for (const char* datagram : datagrams)
    send({{"statsd", {{"sink", sink}, {"datagram", datagram}}}});
  for (const char* datagram : datagrams) EXPECT_EQ(statsd.receive(), datagram);
}

}  // namespace
}  // namespace tidemark::test
