#include "gateway/mcp/mcp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tidemark {
namespace {

// The newest revision has no handshake. Revisions older than these allow batches, which we lack.
constexpr std::array<std::string_view, 3> kRevisions{"2026-07-28", "2025-11-25", "2025-06-18"};
constexpr auto kWithHandshake = std::span(kRevisions).subspan<1>();
constexpr const char* kStatedRevision = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kStatedCapabilities = "io.modelcontextprotocol/clientCapabilities";

constexpr std::size_t kDeepestMessage = 16;

enum class Fault : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  header_mismatch = -32020,
  unsupported_revision = -32022,
};

// An id that could not be read is left out: unlike plain JSON-RPC, MCP allows no null id.
Response fault(const Json& id, unsigned status, Fault code, std::string_view message,
               const Json& data = {}) {
  Json answer{{"jsonrpc", "2.0"}, {"error", {{"code", code}, {"message", message}}}};
  if (!id.is_null()) answer["id"] = id;
  if (!data.is_null()) answer["error"]["data"] = data;
  return json_response(dump(answer), status);
}

Json server_info() { return {{"name", "tidemark"}, {"version", TIDEMARK_VERSION}}; }

// A request, as far as its answer needs it.
struct McpCall {
  Json id;
  bool has_handshake;

  [[nodiscard]] Response result(Json value) const {
    if (!has_handshake)
      value.update({{"resultType", "complete"},
                    {"_meta", {{"io.modelcontextprotocol/serverInfo", server_info()}}}});
    return json_response(dump({{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(value)}}));
  }

  // A result that changes only with our version, and so may be cached.
  [[nodiscard]] Response cacheable_result(Json value) const {
    constexpr std::chrono::milliseconds kLife = std::chrono::minutes(5);
    if (!has_handshake) value.update({{"ttlMs", kLife.count()}, {"cacheScope", "private"}});
    return result(std::move(value));
  }

  [[nodiscard]] Response tool_result(const Response& answer) const {
    return result({{"content", Json::array({{{"type", "text"}, {"text", *answer.body}}})},
                   {"isError", answer.status / 100 != 2}});
  }
};

// A tool can leave out the run that a path must name, and then gets the newest.
std::vector<Parameter> arguments_of(const Route& route) {
  const Json preset = Json::parse(route.tool_sets);
  std::vector<Parameter> arguments;
  for (const Parameter& parameter : route.parameters)
    if (!preset.contains(parameter.field))
      arguments.push_back(parameter.field == "run" ? Parameter{"run", "run"} : parameter);
  return arguments;
}

Json input_schema(const Route& route) {
  Json schema{{"type", "object"}, {"additionalProperties", false}};
  for (const Parameter& argument : arguments_of(route)) {
    (schema["properties"][argument.name] = argument.schema())["description"] = argument.help();
    if (argument.is_in_path) schema["required"].push_back(argument.name);
  }
  return schema;
}

// To JSON Schema, 2.0 is an integer too.
Result<Json> read_argument(const Parameter& argument, Json value) {
  if (!argument.is_number) {
    if (!value.is_string()) return fail("{} must be a string", argument.name);
    return value;
  }
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < argument.minimum() || number > UINT32_MAX || number != std::trunc(number))
    return fail("{} must be a whole number from {}", argument.name, argument.minimum());
  return Json(static_cast<std::uint32_t>(number));
}

Json list_tools() {
  Json tools = Json::array();
  for (const Route& route : routes())
    if (!route.tool.empty())
      tools.push_back(
          {{"name", route.tool},
           {"description", route.help},
           {"inputSchema", input_schema(route)},
           {"annotations",
            {{"readOnlyHint", route.access <= Access::read}, {"openWorldHint", false}}}});
  return tools;
}

// What a call of the route's tool asks of the daemon, or why its arguments are wrong.
Result<Question> question_of_tool(const Route& route, const Json& arguments) {
  const std::vector<Parameter> known = arguments_of(route);
  Json request = Json::parse(route.tool_sets);
  for (const auto& [name, value] : arguments.items()) {
    const auto argument = std::ranges::find(known, name, &Parameter::name);
    if (argument == known.end()) return fail("there is no argument '{}'", name);
    request[argument->field] = TRY(read_argument(*argument, value));
  }
  for (const Parameter& argument : known)
    if (argument.is_in_path && !request.contains(argument.field))
      return fail("the argument '{}' is missing", argument.name);
  return Question{&route, {dump(request)}};
}

Json capabilities() { return {{"tools", Json::object()}}; }

Json greeting(const Json& params) {
  const Json& wanted = json_field(params, "protocolVersion");
  const bool known =
      wanted.is_string() && std::ranges::count(kWithHandshake, wanted.get<std::string>()) > 0;
  return {{"protocolVersion", known ? wanted : Json(kWithHandshake.front())},
          {"capabilities", capabilities()},
          {"serverInfo", server_info()}};
}

// Bad arguments are the tool's error and not the protocol's, so that a model can correct them.
void call_tool(const McpCall& call, const Json& params, const Ask& ask, const Responder& reply) {
  const Json& arguments = json_field(params, "arguments");
  if (!arguments.is_null() && !arguments.is_object())
    return reply(fault(call.id, 200, Fault::invalid_params, "arguments must be an object"));
  const auto route = std::ranges::find_if(routes(), [&](const Route& known) {
    return !known.tool.empty() && json_field(params, "name") == Json(known.tool);
  });
  if (route == routes().end())
    return reply(fault(call.id, 200, Fault::invalid_params, "there is no such tool"));
  auto question = question_of_tool(*route, arguments);
  if (!question) return reply(call.tool_result(error_response(400, question.error().message)));
  ask(*std::move(question),
      [call, reply](const Response& answer) { reply(call.tool_result(answer)); });
}

tl::expected<Json, Response> parse_message(const std::string& body) {
  const auto invalid = [](const Json& id, std::string_view why) {
    return tl::unexpected(fault(id, 400, Fault::invalid_request, why));
  };
  if (is_nested_deeper(body, kDeepestMessage))
    return invalid(nullptr, "the message is nested too deeply");
  Json message = Json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (message.is_discarded())
    return tl::unexpected(fault(nullptr, 400, Fault::parse_error, "the body is not JSON"));
  const Json& id = json_field(message, "id");
  if (message.contains("id") && !id.is_string() && !id.is_number())
    return invalid(nullptr, "an id is a string or a number");
  if (json_field(message, "jsonrpc") != "2.0" || !json_field(message, "method").is_string())
    return invalid(id, "the body is not one JSON-RPC 2.0 request");
  return message;
}

// Without a handshake, headers repeat parts of a request for proxies, and must agree with it.
std::optional<Response> refuse_terms(const Request& request, const Json& message) {
  const Json& id = json_field(message, "id");
  const Json& params = json_field(message, "params");
  const Json& stated = json_field(params, "_meta", kStatedRevision);
  const std::string& revision = request.mcp_protocol_version;
  if (!stated.is_null() && stated != revision)
    return fault(id, 400, Fault::header_mismatch, "MCP-Protocol-Version is not that of _meta");
  if (!revision.empty() && std::ranges::count(kRevisions, revision) == 0)
    return fault(id, 400, Fault::unsupported_revision, "this protocol version is not supported",
                 {{"supported", kRevisions}, {"requested", revision}});
  if (revision != kRevisions.front() || id.is_null()) return std::nullopt;
  if (stated.is_null() || !json_field(params, "_meta", kStatedCapabilities).is_object())
    return fault(id, 400, Fault::invalid_params, "_meta lacks the version or the capabilities");
  if (message["method"] != request.mcp_method ||
      (request.mcp_method == "tools/call" && json_field(params, "name") != request.mcp_name))
    return fault(id, 400, Fault::header_mismatch, "Mcp-Method or Mcp-Name is not that of the body");
  return std::nullopt;
}

}  // namespace

void serve_mcp(const Request& request, const Ask& ask, const Responder& reply) {
  const auto message = parse_message(request.body);
  if (!message) return reply(message.error());
  if (auto refused = refuse_terms(request, *message)) return reply(*std::move(refused));
  const McpCall call{.id = json_field(*message, "id"),
                     .has_handshake = request.mcp_protocol_version != kRevisions.front()};
  const Json& method = json_field(*message, "method");
  const Json& params = json_field(*message, "params");
  if (call.id.is_null())
    reply({.status = 202});  // A notification. Without sessions, none changes anything.
  else if (method == "initialize" && call.has_handshake)
    reply(call.result(greeting(params)));
  else if (method == "ping" && call.has_handshake)
    reply(call.result(Json::object()));
  else if (method == "server/discover" && !call.has_handshake)
    reply(call.cacheable_result(
        {{"supportedVersions", kRevisions}, {"capabilities", capabilities()}}));
  else if (method == "tools/list")
    reply(call.cacheable_result({{"tools", list_tools()}}));
  else if (method == "tools/call")
    call_tool(call, params, ask, reply);
  else
    reply(fault(call.id, call.has_handshake ? 200 : 404, Fault::method_not_found,
                "there is no such method"));
}

}  // namespace tidemark
