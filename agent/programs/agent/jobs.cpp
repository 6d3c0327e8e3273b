// The daemon's jobs, on the command line.
#include <unistd.h>

#include "base/text.h"
#include "programs/agent/commands.h"
#include "ui/cli/answers.h"
#include "ui/text/table.h"

namespace tidemark {
namespace {

std::string state_of(const Json& job) {
  const Json& live = job["running_resources"];
  if (job["running"] > 0)
    return live.is_null()
               ? "running"
               : fmt::format("running, {:.0f}% CPU, {}", live["cpu_percent"].get<double>(),
                             size_cell(live["memory_bytes"]));
  if (job["paused"] == true) return "paused";
  return job["enabled"] == true ? "idle" : "disabled";
}

std::string conditions_of(const Json& job) {
  std::vector<std::string> names;
  for (const Json& open : job["conditions"]) names.push_back(open["condition"]);
  const std::string listed = names.empty() ? "-" : join(names, ",");
  const Json& silence = job["silenced_until"];
  return silence.is_null() ? listed : listed + " (silenced until " + time_cell(silence) + ')';
}

std::string show_jobs(const Json& jobs, const char* heading, TextStyle style) {
  if (jobs.empty())
    return "No jobs yet. Add some to the configuration, or try 'agent run --name NAME -- "
           "COMMAND'.\n";
  std::vector<TableRow> rows{
      {heading, "OWNER", "SCHEDULE", "NEXT RUN", "LAST RUN", "OUTCOME", "STATE", "CONDITIONS"}};
  for (const Json& job : jobs)
    rows.push_back(
        {word_cell(job["name"]), word_cell(job["owner"]), word_cell(job["schedule"]),
         time_cell(job["next_run"]), time_cell(json_field(job["last_run"], "started_at")),
         word_cell(json_field(job["last_run"], "outcome")), state_of(job), conditions_of(job)});
  return table(rows, style);
}

std::string show_runs(const Json& runs, TextStyle style) {
  if (runs.empty()) return "No run has finished yet.\n";
  std::vector<TableRow> rows{
      {"RUN", "STARTED", "OUTCOME", "EXIT", "WALL", "CPU", "MEMORY", "NOTE"}};
  for (const Json& run : runs) {
    const Json& used = json_field(run, "resources");
    const Json& note = json_field(run, json_field(run, "limit").is_null() ? "error" : "limit");
    const char* remark = json_field(used, "exact") == false ? "not exact" : "";
    if (json_field(run, "expect_met") == false) remark = "lacks the expected output";
    rows.push_back({word_cell(run["run_id"]), time_cell(json_field(run, "started_at")),
                    word_cell(run["outcome"]), word_cell(json_field(run, "exit_code")),
                    duration_cell(json_field(run, "duration")),
                    duration_cell(json_field(used, "cpu_total_seconds")),
                    size_cell(json_field(used, "max_memory_bytes")),
                    note.is_null() ? remark : word_cell(note)});
  }
  return table(rows, style);
}

// Anything but line ends and tabs could make a terminal act.
Status show_stream(int standard, const std::string& text) {
  Destination stream = TRY(Destination::open({}, standard));
  if (isatty(standard) == 0) return stream.write(text);
  std::string safe;
  for (std::size_t start = 0; start < text.size();) {
    const auto end = std::min(text.find_first_of("\n\t", start), text.size());
    safe += printable(text.substr(start, end - start)) + text.substr(end, 1);
    start = end + 1;
  }
  return stream.write(safe);
}

std::string describe(const JobQuery& query, const Json& reply, TextStyle style) {
  if (query.verb == "dags" && reply.empty())
    return "No DAGs. Add some to the configuration, under 'dags'.\n";
  if (query.verb == "jobs" || query.verb == "dags")
    return show_jobs(reply, query.verb == "dags" ? "DAG" : "JOB", style);
  if (query.verb == "runs") return show_runs(reply["runs"], style);
  if (query.verb == "start") return word_cell(reply["run_id"]) + '\n';
  if (query.verb == "cancel")
    return "Cancelled " + counted(reply["cancelled"], "run", "runs") + ".\n";
  return fmt::format("{} is {}.\n", printable(query.job),
                     reply["paused"] == true ? "paused" : "not paused");
}

}  // namespace

Result<int> job_command(const JobQuery& query) {
  Json request{{"ask", query.verb}, {"job", query.job}, {"limit", query.limit}};
  if (query.run) request["run"] = *query.run;
  if (query.owner) request["owner"] = *query.owner;
  if (query.json || query.verb != "logs")
    return print_reply(std::move(request), query.json,
                       [&](const std::string& body, TextStyle style) {
                         return describe(query, Json::parse(body), style);
                       });
  const Json logs = Json::parse(TRY(ask_daemon(std::move(request))));
  TRY(show_stream(STDOUT_FILENO, logs["stdout"]));
  TRY(show_stream(STDERR_FILENO, logs["stderr"]));
  return 0;
}

}  // namespace tidemark
