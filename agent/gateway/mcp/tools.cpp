#include "gateway/mcp/tools.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gateway/http/routes.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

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
    {"cron_accept_level", "accept", Takes::job,
     "Takes a job's last run as its new usual level, which closes a slow or over_budget that its "
     "baseline opened."},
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

// To JSON Schema, 2.0 is an integer too.
Result<Json> read_argument(const Json& schema, const std::string& key, const Json& value) {
  const Json& wanted = json_field(schema, "properties", key);
  if (wanted.is_null()) return fail("there is no argument '{}'", key);
  if (wanted["type"] == "string") {
    if (!value.is_string()) return fail("{} must be a string", key);
    return value;
  }
  const double number = value.is_number() ? value.get<double>() : -1;
  const unsigned least = wanted["minimum"];
  if (number < least || number > UINT32_MAX || number != std::trunc(number))
    return fail("{} must be a whole number from {}", key, least);
  return Json(static_cast<std::uint32_t>(number));
}

Result<Json> question_for(const Tool& tool, const Json& arguments) {
  Json question{{"ask", tool.ask}};
  // Each call is someone looking, which an open page is not.
  if (tool.ask == "workers") question["resume"] = "1";
  const Json schema = schema_of(tool);
  for (const auto& [key, value] : arguments.items())
    question[key == "name" ? "job" : key] = TRY(read_argument(schema, key, value));
  if (schema.contains("required") && !question.contains("job"))
    return fail("name must be the name of a job");
  return question;
}

}  // namespace

Json list_tools() {
  Json tools = Json::array();
  for (const Tool& tool : kTools)
    tools.push_back(
        {{"name", tool.name},
         {"description", tool.description},
         {"inputSchema", schema_of(tool)},
         {"annotations", {{"readOnlyHint", !is_for_writers(tool.ask)}, {"openWorldHint", false}}}});
  return tools;
}

std::optional<Result<Json>> question_of_tool(const Json& name, const Json& arguments) {
  const auto* tool =
      std::ranges::find_if(kTools, [&](const Tool& known) { return name == Json(known.name); });
  if (tool == kTools.end()) return std::nullopt;
  return question_for(*tool, arguments);
}

}  // namespace tidemark
