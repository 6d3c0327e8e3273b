#include <gmock/gmock.h>

#include <set>

#include <nlohmann/json.hpp>
#include "base/text.h"
#include "gateway/http/routes.h"
#include "gateway/mcp/mcp.h"
#include "protocol/framing.h"

namespace tidemark {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Api : public testing::Test {
 protected:
  Response send(const Request& request) {
    Response got{.status = 0};
    api(request, [&](Response response) { got = std::move(response); });
    return got;
  }
  unsigned status(const std::string& method, const std::string& target,
                  const std::string& authorization = "Bearer full") {
    return send({.method = method, .target = target, .authorization = authorization}).status;
  }
  unsigned status_from(const std::string& host, const std::string& origin = "") {
    return send({.method = "GET", .target = "/metrics", .host = host, .origin = origin}).status;
  }
  Response post_mcp(const std::string& body, const std::string& revision = "") {
    return send({.method = "POST",
                 .target = "/mcp",
                 .authorization = "Bearer reader",
                 .mcp_protocol_version = revision,
                 .body = body});
  }
  Json rpc(const std::string& method, const std::string& params = "{}") {
    const Json call{
        {"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", Json::parse(params)}};
    return Json::parse(*post_mcp(dump(call)).body);
  }

  std::vector<std::string> asked;
  Handler api = make_api(
      {{.token = "full",
        .read_only_tokens = {"other", "reader", ""},
        .allowed_hosts = {"cron.example.org"}},
       "box.lan"},
      [this](const Question& question, const Responder& reply) {
        asked.push_back(
            merged_json(Envelope{.ask = std::string(question.route->verb)}, question.request));
        reply(json_response("{}"));
      },
      serve_mcp);
};

TEST_F(Api, OnlyHealthAndMetricsAreOpen) {
  for (const Route& route : routes()) {
    const bool open = route.path == "/healthz" || route.path == "/metrics";
    EXPECT_EQ(status(std::string(route.method), std::string(route.path), ""), open ? 200 : 401)
        << route.path;
  }
}

TEST_F(Api, TakesOnlyTheWholeToken) {
  for (const char* wrong : {"Bearer", "Bearer ", "Bearer ful", "Bearer fullx", "Bearer FULL",
                            "full", "Basic full", "Bearer full full"})
    EXPECT_EQ(status("GET", "/jobs", wrong), 401) << wrong;
  EXPECT_THAT(asked, IsEmpty());
  EXPECT_EQ(status("GET", "/jobs", "bearer  full"), 200);
}

TEST_F(Api, AReadOnlyTokenChangesNothing) {
  for (const Route& route : routes()) {
    const bool changes = route.method == "POST" && route.path != "/mcp";
    EXPECT_EQ(status(std::string(route.method), std::string(route.path), "Bearer reader") == 403,
              changes)
        << route.path;
  }
}

TEST_F(Api, KnowsItsOwnHosts) {
  for (const char* host : {"127.0.0.1:9745", "[::1]:9745", "192.0.2.1", "LocalHost:1", "box",
                           "box.lan.:80", "cron.example.org"})
    EXPECT_EQ(status_from(host), 200) << host;
  for (const char* host : {"example.com", "localhost.example.com", "127.0.0.1.example.com:9745",
                           "box.example.com", ":80", "["})
    EXPECT_EQ(status_from(host), 403) << host;
}

TEST_F(Api, RefusesOtherOrigins) {
  for (const char* origin : {"http://localhost:9745", "https://cron.example.org"})
    EXPECT_EQ(status_from("localhost:9745", origin), 200) << origin;
  for (const char* origin : {"http://localhost:3000", "http://192.0.2.1:9745", "null",
                             "http://example.com/localhost:9745", "ftp://localhost:9745"})
    EXPECT_EQ(status_from("localhost:9745", origin), 403) << origin;
}

TEST_F(Api, TurnsPathAndQueryIntoAQuestion) {
  status("GET", "/jobs/a%2Fb%20c%0A/runs?limit=5&owner=1000");
  status("GET", "/jobs/x/runs/17");
  status("GET", "/jobs/%ff/logs?run=3");
  EXPECT_THAT(asked,
              testing::ElementsAre(R"({"ask":"runs","job":"a/b c\n","limit":5,"owner":1000})",
                                   R"({"ask":"run","job":"x","run":"17"})",
                                   R"({"ask":"logs","job":"�","run":"3"})"));
}

TEST_F(Api, BadRequestsNeverReachTheCore) {
  for (const char* target : {"/jobs/%", "/jobs/%4", "/jobs/%zz", "/jobs/x?owner=root",
                             "/jobs/x?owner", "/jobs/x?owner=-1", "/jobs/x?owner=4294967296",
                             "/jobs/x/runs?limit=0", "/jobs/x?ask=start", "/jobs/x?onwer=5"})
    EXPECT_EQ(status("GET", target), 400) << target;
  EXPECT_EQ(status("GET", "/jobs/x/start"), 405);
  EXPECT_EQ(status("GET", "/mcp"), 405);
  EXPECT_EQ(status("GET", "/jobs/x/y"), 404);
  EXPECT_THAT(asked, IsEmpty());
}

const Json& referred(const Json& document, const Json& reference) {
  return document.at(Json::json_pointer(reference.get<std::string>().substr(1)));
}

TEST(OpenApi, DescribesARouteFromItsRowAndItsTypes) {
  const Json document = Json::parse(openapi_document());
  const Json& runs = document["paths"]["/jobs/{name}/runs"]["get"];
  std::vector<std::string> parameters;
  for (const Json& parameter : runs["parameters"])
    parameters.push_back(parameter.value("in", "") + ' ' + parameter.value("name", ""));
  EXPECT_THAT(parameters, testing::ElementsAre("path name", "query owner", "query limit"));
  EXPECT_EQ(runs["responses"]["200"]["content"]["application/json"]["schema"]["$ref"],
            "#/components/schemas/RunList");
  EXPECT_EQ(document["components"]["schemas"]["Resources"]["properties"]["max_rss_bytes"].dump(),
            R"({"anyOf":[{"type":"integer"},{"type":"null"}]})");
}

TEST(OpenApi, EveryParameterIsExplained) {
  for (const Route& route : routes())
    for (const Parameter& parameter : route.parameters) EXPECT_NE(parameter.help(), parameter.name);
}

TEST(OpenApi, EveryReferenceLeadsSomewhere) {
  const Json document = Json::parse(openapi_document());
  const Json leaves = document.flatten();
  for (const auto& [pointer, value] : leaves.items())
    if (pointer.ends_with("/$ref")) EXPECT_TRUE(referred(document, value).is_object()) << pointer;
}

TEST_F(Api, McpAgreesOnARevision) {
  EXPECT_EQ(rpc("initialize", R"({"protocolVersion":"2025-06-18"})")["result"]["protocolVersion"],
            "2025-06-18");
  EXPECT_EQ(rpc("initialize", R"({"protocolVersion":7})")["result"]["protocolVersion"],
            "2025-11-25");
  EXPECT_EQ(post_mcp(R"({"jsonrpc":"2.0","id":1,"method":"ping"})", "1999-01-01").status, 400);
}

TEST_F(Api, McpTakesNotificationsInSilence) {
  const Response response = post_mcp(R"({"jsonrpc":"2.0","method":"notifications/initialized"})");
  EXPECT_EQ(response.status, 202);
  EXPECT_EQ(*response.body, "");
}

TEST_F(Api, McpNamesWhatIsWrongWithAMessage) {
  EXPECT_THAT(*post_mcp("{").body, HasSubstr("-32700"));
  for (const char* body : {"[]", "7", R"({"id":1,"method":"ping"})", R"({"jsonrpc":"2.0","id":1})",
                           R"({"jsonrpc":"2.0","id":{},"method":"ping"})"})
    EXPECT_THAT(*post_mcp(body).body, HasSubstr("-32600")) << body;
  EXPECT_EQ(post_mcp(std::string(8000, '[') + std::string(8000, ']')).status, 400);
  EXPECT_EQ(rpc("resources/list")["error"]["code"], -32601);
  EXPECT_EQ(rpc("tools/call", R"({"name":"start"})")["error"]["code"], -32602);
}

TEST_F(Api, AnMcpToolThatWritesNeedsThatRight) {
  const auto silence = [&](const std::string& token) {
    const std::string body = R"({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params":
      {"name": "cron_silence_job", "arguments": {"name": "a", "for": "1h"}}})";
    return Json::parse(
        *send(
             {.method = "POST", .target = "/mcp", .authorization = "Bearer " + token, .body = body})
             .body);
  };
  EXPECT_EQ(silence("reader")["result"]["isError"], true);
  EXPECT_EQ(silence("full")["result"]["isError"], false);
}

TEST_F(Api, McpToolsCheckTheirArguments) {
  for (const std::string arguments :
       {"null", "{}", R"({"name":"x","limit":1.5})", R"({"name":5})", R"({"name":"x","limit":0})",
        R"({"name":"x","owner":-1})", R"({"name":"x","owner":4294967296})",
        R"({"name":"x","ask":"start"})"}) {
    const std::string params = R"({"name":"cron_get_job_runs","arguments":)" + arguments + '}';
    EXPECT_EQ(rpc("tools/call", params)["result"]["isError"], true) << arguments;
  }
  EXPECT_EQ(
      rpc("tools/call", R"({"name":"dag_list","arguments":{"job":"x"}})")["result"]["isError"],
      true);
  EXPECT_EQ(rpc("tools/call", R"({"name":"dag_list","arguments":[]})")["error"]["code"], -32602);
  EXPECT_THAT(asked, IsEmpty());
  rpc("tools/call", R"({"name":"cron_get_job_runs","arguments":{"name":"x","limit":2.0}})");
  EXPECT_THAT(asked, testing::ElementsAre(R"({"ask":"runs","job":"x","limit":2})"));
}

TEST_F(Api, AnMcpErrorHasTheRequestsIdOrNone) {
  const auto error_for = [&](const std::string& body, const std::string& revision) {
    const Response response = post_mcp(body, revision);
    EXPECT_EQ(response.status, 400) << body;
    return Json::parse(*response.body);
  };
  EXPECT_FALSE(error_for("{", "").contains("id"));
  EXPECT_FALSE(error_for(R"({"jsonrpc":"2.0","id":null,"method":"ping"})", "").contains("id"));
  EXPECT_EQ(error_for(R"({"jsonrpc":"2.0","id":"a"})", "")["id"], "a");
  Json unknown = error_for(R"({"jsonrpc":"2.0","id":4,"method":"tools/list"})", "2099-01-01");
  EXPECT_EQ(unknown["id"], 4);
  EXPECT_EQ(unknown["error"]["code"], -32022);
  EXPECT_EQ(unknown["error"]["data"]["supported"][0], "2026-07-28");
}

TEST_F(Api, WithoutAHandshakeMcpHeadersMustAgreeWithTheBody) {
  const Json meta{{"io.modelcontextprotocol/protocolVersion", "2026-07-28"},
                  {"io.modelcontextprotocol/clientCapabilities", Json::object()}};
  const auto outcome = [&](const std::string& method, const Json& stated, Request request) {
    request.method = "POST";
    request.target = "/mcp";
    request.authorization = "Bearer reader";
    request.body = dump({{"jsonrpc", "2.0"},
                         {"id", 1},
                         {"method", method},
                         {"params", {{"name", "dag_list"}, {"_meta", stated}}}});
    const Response response = send(request);
    Json answer = Json::parse(*response.body);
    return std::pair(response.status,
                     answer.contains("error") ? answer["error"]["code"].get<int>() : 0);
  };
  const auto headers = [](const char* method, const char* name,
                          const char* revision = "2026-07-28") {
    return Request{.mcp_protocol_version = revision, .mcp_method = method, .mcp_name = name};
  };
  using testing::Pair;
  EXPECT_THAT(outcome("tools/call", meta, headers("tools/call", "dag_pause")), Pair(400, -32020));
  EXPECT_THAT(outcome("tools/call", meta, headers("tools/list", "")), Pair(400, -32020));
  EXPECT_THAT(outcome("tools/call", meta, headers("tools/call", "dag_list", "")),
              Pair(400, -32020));
  EXPECT_THAT(outcome("tools/call", {}, headers("tools/call", "dag_list")), Pair(400, -32602));
  EXPECT_THAT(outcome("ping", meta, headers("ping", "")), Pair(404, -32601));
  EXPECT_THAT(asked, IsEmpty());
  EXPECT_THAT(outcome("tools/call", meta, headers("tools/call", "dag_list")), Pair(200, 0));
}

}  // namespace
}  // namespace tidemark
