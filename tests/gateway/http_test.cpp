#include <csignal>

#include "gateway/fixture.h"

namespace tidemark::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Http = GatewayTest;
using Process = GatewayTest;

TEST_F(Http, PassesOnTheCoresAnswersOverOneConnection) {
  launch();
  Running curl = start(kCurl + std::string("-X POST -w ' %{http_code} %{num_connects}\\n' ") +
                       url("/jobs/a/start ") + url("/jobs/b/start?owner=7"));
  serve(R"({"ask":"start","job":"a"})", "started", 202);
  serve(R"({"ask":"start","job":"b","owner":7})", "busy", 409);
  EXPECT_EQ(curl.finish().out, "started 202 1\nbusy 409 0\n");
}

TEST_F(Http, ChecksTokenHostAndOrigin) {
  launch();
  const auto head = [&](const std::string& options) {
    return shell("curl -q -si --noproxy '*' " + options + ' ' + url("/jobs/a/start -X POST")).out;
  };
  EXPECT_THAT(head(""), ContainsRegex("^HTTP/1.1 401.*WWW-Authenticate: Bearer"));
  EXPECT_THAT(head("--oauth2-bearer reader"), ContainsRegex("403.*read-only"));
  EXPECT_THAT(head("--oauth2-bearer full -H 'Host: example.com'"), ContainsRegex("403.*Host"));
  EXPECT_THAT(head("--oauth2-bearer full -H 'Origin: null'"), ContainsRegex("403.*Origin"));
}

TEST_F(Http, AnswersMayComeInAnyOrder) {
  launch();
  Peer first = get("/jobs/a");
  const Json first_question = receive();
  Peer second = get("/jobs/b");
  serve(R"({"ask":"job","job":"b"})", "b");
  EXPECT_EQ(second.read_http().second, "b");
  answer(first_question, "a");
  EXPECT_EQ(first.read_http().second, "a");
}

TEST_F(Http, ConcurrentScrapesShareOneAnswer) {
  launch();
  std::array scrapers{get("/metrics"), get("/metrics"), get("/metrics")};
  catch_up();
  const std::string metrics(3 << 20, '\n');
  serve(R"({"ask":"metrics"})", metrics);
  for (Peer& scraper : scrapers) {
    const auto [head, body] = scraper.read_http();
    EXPECT_THAT(head, HasSubstr("Content-Type: text/plain; version=0.0.4"));
    EXPECT_TRUE(body == metrics);
  }
}

TEST_F(Http, BoundsWhatWaitsAtTheCore) {
  launch();
  std::vector<Peer> waiting;
  Json question;
  for (int i = 0; i < 64; ++i) {
    waiting.push_back(get("/jobs"));
    question = receive();
  }
  EXPECT_THAT(get("/jobs").read_http().first, StartsWith("HTTP/1.1 503"));
  answer(question, "[]");
  EXPECT_EQ(waiting.back().read_http().second, "[]");
  Peer next = get("/healthz");
  serve(R"({"ask":"health"})", "ok");
  EXPECT_EQ(next.read_http().second, "ok");
}

TEST_F(Http, MoreIdleClientsThanDescriptorsBlockNobody) {
  launch(Json::object(), 64);
  Peer patient = get("/jobs");
  const Json question = receive();
  std::vector<Peer> idle;
  for (int i = 0; i < 300; ++i) {
    idle.push_back(connect());
    if (i % 2 == 1) idle.back().send("GET /metr");
  }
  EXPECT_THAT(get("/node").read_http().first, StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(idle.front().read_to_end(), "");
  answer(question, "[]");
  EXPECT_EQ(patient.read_http().second, "[]");
}

TEST_F(Http, ClientsThatDoNotReadLoseTheirAnswersToThoseThatDo) {
  launch();
  const std::string metrics(40 << 20, '#');
  Peer stalled = get("/metrics");
  serve(R"({"ask":"metrics"})", metrics);
  stalled.read_through("\r\n\r\n");
  Peer prompt = get("/metrics");
  serve(R"({"ask":"metrics"})", metrics);
  EXPECT_EQ(prompt.read_http().second.size(), metrics.size());
  EXPECT_LT(stalled.read_to_end().size(), metrics.size());
}

TEST_F(Http, AnAnswerOfAnySizeOutlastsSmallOnes) {
  launch();
  const std::string metrics(65 << 20, '#');
  Peer scraper = get("/metrics");
  serve(R"({"ask":"metrics"})", metrics);
  scraper.read_through("\r\n\r\n");
  catch_up();
  EXPECT_EQ(scraper.read_bytes(metrics.size()).size(), metrics.size());
}

TEST_F(Http, RefusesWhatIsTooLongOrNotHttp) {
  launch();
  const auto reply_to = [&](const std::string& request) {
    Peer client = connect();
    client.send(request);
    return client.read_to_end();
  };
  const std::string filler(40'000, 'x');
  EXPECT_THAT(reply_to("GET / HTTP/1.1\r\nX: " + filler + "\r\n\r\n"), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(reply_to("POST /mcp HTTP/1.1\r\nContent-Length: 40000\r\n\r\n" + filler),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(reply_to("POST /mcp HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n9c40\r\n" + filler),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(reply_to("hello\r\n\r\n"), StartsWith("HTTP/1.1 400"));
}

TEST_F(Http, TakesPipelinedRequestsAndHead) {
  launch();
  Peer client = connect();
  client.send("HEAD /healthz HTTP/1.1\r\n\r\nGET /jobs HTTP/1.0\r\n\r\n");
  serve(R"({"ask":"health"})", "ok");
  EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr("Content-Length: 2\r\n"));
  EXPECT_THAT(client.read_to_end(), StartsWith("HTTP/1.1 401"));
}

TEST_F(Http, ServesTls) {
  launch({{"tls", make_tls_identity()}});
  const Peer stalled = connect();
  stalled.send("\x16\x03");
  EXPECT_THAT(get("/node").read_to_end(), Not(HasSubstr("HTTP")));
  Running curl = start(kCurl + ("--cacert certificate.pem " + url("/jobs", "https")));
  serve(R"({"ask":"jobs"})", "[]");
  EXPECT_EQ(curl.finish().out, "[]");
}

TEST_F(Http, DescribesThisNode) {
  launch({{"history_interval", 0.01}, {"history_points", 3}});
  const Json node = Json::parse(get("/node").read_http().second);
  EXPECT_GT(node["cpu"]["count"], 0);
  EXPECT_GT(node["memory"]["total_bytes"], node["memory"]["used_bytes"]);
  EXPECT_GT(node["daemon"]["rss_bytes"], 1 << 20);
  EXPECT_TRUE(eventually(
      [&] { return Json::parse(get("/node/history").read_http().second)["points"].size() == 3; }));
}

class McpClient : public GatewayTest, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Revisions, McpClient, testing::Values("2026-07-28", "2025-11-25"));

TEST_P(McpClient, TheOfficialOneCallsTools) {
  const std::string client = TIDEMARK_MCP_CLIENT " " TIDEMARK_BUILD;
  const Finished installed = shell(client);
  NEEDS(installed.status == 0, "node, npm and the MCP SDK: " + installed.err);
  launch();
  Running calls = start(client + ' ' + url("/mcp") + " reader " + GetParam());
  serve(R"({"ask":"jobs"})", R"([{"name":"nightly"}])");
  serve(R"({"ask":"runs","job":"nightly","limit":2})", R"({"runs":[]})");
  serve(R"({"ask":"resources","job":"absent"})", R"({"error":"no such job"})", 404);
  const Finished finished = calls.finish();
  ASSERT_EQ(finished.status, 0) << finished.err;
  const Json seen = Json::parse(finished.out);
  EXPECT_EQ(seen["revision"], GetParam());
  EXPECT_EQ(seen["server"]["version"], TIDEMARK_VERSION);
  EXPECT_EQ(seen["read_only_tools"].size(), 13);
  EXPECT_EQ(seen["jobs"]["value"][0]["name"], "nightly");
  EXPECT_EQ(seen["runs"], Json::parse(R"({"failed":false,"value":{"runs":[]}})"));
  EXPECT_EQ(seen["resources"], Json::parse(R"({"failed":true,"value":{"error":"no such job"}})"));
  EXPECT_GT(seen["node"]["value"]["memory"]["total_bytes"], 0);
}

TEST_F(Process, GivesUpRoot) {
  NEEDS_ROOT();
  launch({{"user", {{"uid", 65534}, {"gid", 65534}}}});
  catch_up();
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value();
  for (const char* line : {"Uid:(\t65534){4}\n", "Gid:(\t65534){4}\n", "Groups:\t *\n",
                           "CapPrm:\t0+\n", "NoNewPrivs:\t1\n"})
    EXPECT_THAT(status, ContainsRegex(line));
  EXPECT_NE(shell(fmt::format("{} cat /proc/{}/environ", kAsNobody, pid)).status, 0);
  EXPECT_GT(Json::parse(get("/node").read_http().second)["daemon"]["rss_bytes"], 0);
}

TEST_F(Process, LeavesSignalsToTheCore) {
  launch();
  catch_up();
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE}) kill(pid, signal);
  EXPECT_THAT(get("/node").read_http().first, StartsWith("HTTP/1.1 200"));
}

TEST_F(Process, RefusesAKeyThatIsNotTheCertificates) {
  Json identity = make_tls_identity();
  identity["key"] = make_tls_identity()["key"];
  launch({{"tls", identity}});
  EXPECT_EQ(core.read_to_end(), "");
  EXPECT_NE(hang_up(), 0);
  EXPECT_THAT(log(), HasSubstr("cannot use web.tls"));
}

}  // namespace
}  // namespace tidemark::test
