#include "api/mcp.h"

#include <algorithm>
#include <array>

#include "api/routes.h"
#include "base/result.h"

namespace tidemark {
namespace {

// The newest first. Those before these allow batches.
constexpr std::array<std::string_view, 2> kRevisions{"2025-11-25", "2025-06-18"};
// Copying JSON recurses. No message of the protocol has nearly this many.
constexpr int kMostBrackets = 256;

enum class Fault : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
};

// What a tool takes: nothing, or a job and a number of runs, one run or a length of silence.
enum class Takes : std::uint8_t { nothing, runs, run, silence, job };

struct Tool {
  std::string_view name;
  std::string_view ask;
  Takes takes;
  std::string_view description;
};

constexpr auto kTools = std::to_array<Tool>({
    {"cron_list_jobs", "jobs", Takes::nothing,
     "Lists the jobs, each with its schedule, its next and last run, and what it uses right now."},
    {"cron_get_job_runs", "runs", Takes::runs,
     "Gives a job's finished runs, oldest first, with the outcome, CPU time and peak memory of "
     "each, and their means and maxima."},
    {"cron_get_job_resources", "resources", Takes::runs,
     "Gives the CPU and memory series of a job's live and recent runs. A point is "
     "[Unix time, CPU percent, peak RSS bytes, peak memory bytes]."},
    {"cron_get_job_workers", "workers", Takes::run,
     "Tells where a run's CPU went: a verdict on its threads (such as saturated, starved or "
     "balanced) with advice, its busiest threads, and its processes. For a live run the first call "
     "covers its whole life; a call 30 s later covers the time between."},
    {"cron_list_alerts", "alerts", Takes::nothing,
     "Lists what the watchdog has open (missed, failed, stuck, slow, too_short, over_budget) and "
     "its latest alerts, each with the size of the run and the programs that made its peak."},
    {"cron_silence_job", "silence", Takes::silence,
     "Holds back a job's alerts, for a duration or until a time. Give one of the two."},
    {"cron_unsilence_job", "unsilence", Takes::job, "Ends a job's silence."},
    {"dag_list", "dags", Takes::nothing,
     "Lists the DAGs, each with its schedule, its next and last run, and what it uses right now."},
    {"dag_get_runs", "dag_runs", Takes::runs,
     "Gives a DAG's live and finished runs, oldest first."},
    {"dag_get_run", "dag_run", Takes::run,
     "Gives one run of a DAG: the state of each task, why it waits, and what it used."},
    {"dag_start", "dag_start", Takes::job, "Starts a run of a DAG, and gives its id."},
    {"dag_cancel", "dag_cancel", Takes::job, "Ends a DAG's runs."},
    {"dag_pause", "dag_pause", Takes::job, "Keeps a DAG from starting by itself."},
    {"dag_resume", "dag_resume", Takes::job, "Ends a DAG's pause."},
    {"pool_get", "pool", Takes::nothing,
     "Gives the daemon's pool of resources: who holds what, who waits, and why."},
    {"cron_get_node", "node", Takes::nothing,
     "Gives the CPU and memory load of the host, or of the cgroup that limits the daemon, and the "
     "daemon's own footprint."},
    {"pool_list_queues", "queues", Takes::nothing,
     "Tells why work is waiting: each queue's waiting and running workers and their waits, beside "
     "the fullness of the batch pool that it draws on and the idle jobs ahead."},
    {"pool_list_pools", "batch_pools", Takes::nothing,
     "Gives the newest reading of each Slurm or HTCondor pool, with its age."},
    {"pool_get_fleet", "fleet", Takes::nothing,
     "Gives the load and job health of this node and of those that report to it. A silent one is "
     "stale."},
});

constexpr std::string_view kJobArguments = R"({
  "name": {"type": "string", "description": "The job's name"},
  "owner": {"type": "integer", "minimum": 0, "description": "Its user's id; by default the daemon's"}})";
// Besides those, by Takes.
constexpr auto kMoreArguments = std::to_array<std::string_view>({
    "{}",
    R"({"limit": {"type": "integer", "minimum": 1, "description": "How many of the newest runs to give"}})",
    R"({"run": {"type": "string", "description": "A run's id; by default the newest, running or not"}})",
    R"({"for": {"type": "string", "description": "A duration, such as 2h"},
        "until": {"type": "string", "description": "A time in ISO 8601"}})",
    "{}",
});

Json schema_of(const Tool& tool) {
  Json schema{{"type", "object"}, {"additionalProperties", false}};
  if (tool.takes == Takes::nothing) return schema;
  schema["required"] = {"name"};
  schema["properties"] = Json::parse(kJobArguments);
  schema["properties"].update(Json::parse(kMoreArguments.at(static_cast<std::size_t>(tool.takes))));
  return schema;
}

// Null unless `json` is an object that has it.
Json member(const Json& json, const char* key) { return json.contains(key) ? json[key] : Json(); }

bool is_revision(std::string_view text) { return std::ranges::count(kRevisions, text) > 0; }

Response result(const Json& id, const Json& value) {
  return json_response(dump({{"jsonrpc", "2.0"}, {"id", id}, {"result", value}}));
}

Response fault(const Json& id, Fault code, std::string_view message) {
  const Json error{{"code", code}, {"message", message}};
  return json_response(dump({{"jsonrpc", "2.0"}, {"id", id}, {"error", error}}),
                       id.is_null() ? 400 : 200);
}

Json greeting(const Json& params, std::string_view version) {
  const Json wanted = member(params, "protocolVersion");
  const bool known = wanted.is_string() && is_revision(wanted.get<std::string>());
  return {{"protocolVersion", known ? wanted : Json(kRevisions.front())},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", {{"name", "tidemark"}, {"version", version}}}};
}

Json tool_list() {
  Json tools = Json::array();
  for (const Tool& tool : kTools)
    tools.push_back(
        {{"name", tool.name},
         {"description", tool.description},
         {"inputSchema", schema_of(tool)},
         {"annotations", {{"readOnlyHint", !is_for_writers(tool.ask)}, {"openWorldHint", false}}}});
  return {{"tools", tools}};
}

Json tool_result(const Response& answer) {
  const Json text{{"type", "text"}, {"text", *answer.body}};
  return {{"content", Json::array({text})}, {"isError", answer.status / 100 != 2}};
}

Status check_argument(const Json& schema, const std::string& key, const Json& value) {
  if (!schema["properties"].contains(key)) return fail("there is no argument '{}'", key);
  const Json& wanted = schema["properties"][key];
  if (wanted["type"] == "string")
    return value.is_string() ? Status() : fail("{} must be a string", key);
  const unsigned least = wanted["minimum"];
  if (!value.is_number_unsigned() || value < least || value > UINT32_MAX)
    return fail("{} must be a whole number from {}", key, least);
  return {};
}

Result<Json> question_for(const Tool& tool, const Json& arguments) {
  Json question{{"ask", tool.ask}};
  if (tool.takes == Takes::nothing) return question;
  // Each call is someone looking, which an open page is not.
  if (tool.ask == "workers") question["resume"] = "1";
  question["job"] = member(arguments, "name");
  if (!question["job"].is_string()) return fail("name must be the name of a job");
  for (const auto& [key, value] : arguments.items()) {
    if (key == "name") continue;
    TRY(check_argument(schema_of(tool), key, value));
    question[key] = value;
  }
  return question;
}

// Bad arguments are the tool's error and not the protocol's, so that a model can correct them.
void call_tool(const Json& id, const Json& params, const Ask& ask, const Responder& reply) {
  const Json name = member(params, "name");
  const auto* tool =
      std::ranges::find_if(kTools, [&](const Tool& known) { return name == Json(known.name); });
  const auto finish = [id, reply](const Response& answer) {
    reply(result(id, tool_result(answer)));
  };
  if (tool == kTools.end())
    reply(fault(id, Fault::invalid_params, "there is no such tool"));
  else if (auto question = question_for(*tool, member(params, "arguments")))
    ask(*std::move(question), finish);
  else
    finish(error_response(400, question.error().message));
}

tl::expected<Json, Response> parse_message(const Request& request) {
  const auto invalid = [](Fault code, std::string_view why) {
    return tl::unexpected(fault(nullptr, code, why));
  };
  if (!request.mcp_protocol_version.empty() && !is_revision(request.mcp_protocol_version))
    return invalid(Fault::invalid_request, "this MCP-Protocol-Version is not supported");
  if (std::ranges::count(request.body, '[') + std::ranges::count(request.body, '{') > kMostBrackets)
    return invalid(Fault::invalid_request, "the message has too many arrays and objects");
  Json message = Json::parse(request.body, nullptr, /*allow_exceptions=*/false);
  if (message.is_discarded()) return invalid(Fault::parse_error, "the body is not JSON");
  const Json id = member(message, "id");
  if (member(message, "jsonrpc") != "2.0" || !member(message, "method").is_string() ||
      (message.contains("id") && !id.is_string() && !id.is_number()))
    return invalid(Fault::invalid_request, "the body is not one JSON-RPC 2.0 request");
  return message;
}

}  // namespace

void serve_mcp(const Request& request, const Ask& ask, std::string_view version,
               const Responder& reply) {
  const auto message = parse_message(request);
  if (!message) {
    reply(message.error());
    return;
  }
  const Json id = member(*message, "id");
  const Json method = member(*message, "method");
  const Json params = member(*message, "params");
  if (id.is_null())
    reply({.status = 202});  // A notification. Without sessions, none changes anything.
  else if (method == "initialize")
    reply(result(id, greeting(params, version)));
  else if (method == "ping")
    reply(result(id, Json::object()));
  else if (method == "tools/list")
    reply(result(id, tool_list()));
  else if (method == "tools/call")
    call_tool(id, params, ask, reply);
  else
    reply(fault(id, Fault::method_not_found, "there is no such method"));
}

}  // namespace tidemark
