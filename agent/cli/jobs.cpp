// The daemon's jobs, on the command line.
#include <fmt/chrono.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "client/daemon_link.h"
#include "report/paint.h"

namespace tidemark {
namespace {

constexpr Seconds kPatience{30};

using Row = std::vector<std::string>;

std::string table(const std::vector<Row>& rows, TextStyle style) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:<{}}  ", printable(row[i]), widths[i]);
    text +=
        (&row == &rows.front() ? paint(style, Ink::faint, trim(line)) : std::string(trim(line))) +
        '\n';
  }
  return text;
}

// Each gives "-" for what is null or missing.
const Json& field(const Json& object, const char* key) {
  static const Json kNothing;
  return object.contains(key) ? object[key] : kNothing;
}

std::string word(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string duration(const Json& seconds) {
  return seconds.is_number() ? format_duration(Seconds(seconds.get<double>())) : "-";
}
std::string size(const Json& bytes) {
  return bytes.is_number() ? format_size(bytes.get<Bytes>()) : "-";
}

// To the second, in the reader's zone.
std::string local_time(const Json& iso_8601) {
  const auto time = parse_iso_8601(word(iso_8601));
  return time ? fmt::format("{:%F %T}", fmt::localtime(std::chrono::system_clock::to_time_t(*time)))
              : "-";
}

std::string state_of(const Json& job) {
  const Json& live = job["running_resources"];
  if (job["running"] > 0)
    return live.is_null()
               ? "running"
               : fmt::format("running, {:.0f}% CPU, {}", live["cpu_percent"].get<double>(),
                             size(live["memory_bytes"]));
  if (job["paused"] == true) return "paused";
  return job["enabled"] == true ? "idle" : "disabled";
}

std::string show_jobs(const Json& jobs, TextStyle style) {
  if (jobs.empty())
    return "No jobs yet. Add some to the configuration, or try 'agent run --name NAME -- "
           "COMMAND'.\n";
  std::vector<Row> rows{{"JOB", "OWNER", "SCHEDULE", "NEXT RUN", "LAST RUN", "OUTCOME", "STATE"}};
  for (const Json& job : jobs)
    rows.push_back({word(job["name"]), word(job["owner"]), word(job["schedule"]),
                    local_time(job["next_run"]), local_time(field(job["last_run"], "started_at")),
                    word(field(job["last_run"], "outcome")), state_of(job)});
  return table(rows, style);
}

std::string show_runs(const Json& runs, TextStyle style) {
  std::vector<Row> rows{{"RUN", "STARTED", "OUTCOME", "EXIT", "WALL", "CPU", "MEMORY", "NOTE"}};
  for (const Json& run : runs) {
    const Json& used = field(run, "resources");
    const Json& note = field(run, field(run, "limit").is_null() ? "error" : "limit");
    const char* inexact = field(used, "exact") == false ? "not exact" : "";
    rows.push_back({word(run["run_id"]), local_time(field(run, "started_at")), word(run["outcome"]),
                    word(field(run, "exit_code")), duration(field(run, "duration")),
                    duration(field(used, "cpu_total_seconds")),
                    size(field(used, "max_memory_bytes")), note.is_null() ? inexact : word(note)});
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
  if (query.verb == "jobs") return show_jobs(reply, style);
  if (query.verb == "runs") return show_runs(reply["runs"], style);
  if (query.verb == "start") return word(reply["run_id"]) + '\n';
  if (query.verb == "cancel")
    return "Cancelled " + counted(reply["cancelled"], "run", "runs") + ".\n";
  return fmt::format("{} is {}.\n", printable(query.job),
                     reply["paused"] == true ? "paused" : "not paused");
}

}  // namespace

Result<int> job_command(const JobQuery& query) {
  DaemonLink link = TRY(DaemonLink::open(daemon_socket()));
  Json request{{"ask", query.verb}, {"job", query.job}, {"limit", query.limit}};
  if (query.run) request["run"] = *query.run;
  if (query.owner) request["owner"] = *query.owner;
  const std::string body = TRY(link.ask(std::move(request), kPatience));

  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  if (query.json) {
    TRY(output.write(body + '\n'));
  } else if (const Json reply = Json::parse(body); query.verb == "logs") {
    TRY(show_stream(STDOUT_FILENO, reply["stdout"]));
    TRY(show_stream(STDERR_FILENO, reply["stderr"]));
  } else {
    TRY(output.write(describe(query, reply, output.style())));
  }
  return 0;
}

}  // namespace tidemark
