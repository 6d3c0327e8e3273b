// The subcommands that ask the daemon about its jobs, its DAGs and its pool.
#include <unistd.h>

#include "base/text.h"
#include "model/dag_document.h"
#include "model/job_views.h"
#include "model/pool.h"
#include "programs/agent/commands.h"
#include "ui/cli/answers.h"
#include "ui/text/table.h"

namespace tidemark {
namespace {

std::string state_of(const Job& job) {
  if (job.running == 0) {
    if (job.paused) return "paused";
    return job.enabled ? "idle" : "disabled";
  }
  const auto& live = job.running_resources;
  return live ? fmt::format("running, {:.0f}% CPU, {}", live->cpu_percent,
                            format_size(live->memory_bytes))
              : "running";
}

std::string conditions_of(const Job& job) {
  std::vector<std::string> names;
  names.reserve(job.conditions.size());
  for (const OpenCondition& open : job.conditions) names.push_back(cell(open.condition));
  const std::string listed = names.empty() ? "-" : join(names, ",");
  return job.silenced_until ? listed + " (silenced until " + time_cell(job.silenced_until) + ')'
                            : listed;
}

std::string job_table(const std::vector<Job>& jobs, const char* heading, TextStyle style) {
  std::vector<TableRow> rows{
      {heading, "OWNER", "SCHEDULE", "NEXT RUN", "LAST RUN", "OUTCOME", "STATE", "CONDITIONS"}};
  for (const Job& job : jobs)
    rows.push_back({job.name, cell(job.owner), cell(job.schedule),
                    time_cell(parse_iso_8601(job.next_run.value_or(""))),
                    job.last_run ? time_cell(job.last_run->started_at) : "-",
                    job.last_run ? cell(job.last_run->outcome) : "-", state_of(job),
                    conditions_of(job)});
  return table(rows, style);
}

std::string show_jobs(const std::vector<Job>& jobs, TextStyle style) {
  if (!jobs.empty()) return job_table(jobs, "JOB", style);
  return "No jobs yet. Add some to the configuration, or try 'agent run --name NAME -- COMMAND'.\n";
}

std::string show_dags(const std::vector<Job>& dags, TextStyle style) {
  if (!dags.empty()) return job_table(dags, "DAG", style);
  return "No DAGs. Add some to the configuration, under 'dags'.\n";
}

std::string note_on(const Run& run) {
  if (run.limit) return cell(run.limit);
  if (run.error) return *run.error;
  if (run.expect_met && !*run.expect_met) return "lacks the expected output";
  return run.resources && !run.resources->exact ? "not exact" : "";
}

std::string show_runs(const RunList& list, TextStyle style) {
  if (list.runs.empty()) return "No run has finished yet.\n";
  std::vector<TableRow> rows{
      {"RUN", "STARTED", "OUTCOME", "EXIT", "WALL", "CPU", "MEMORY", "NOTE"}};
  for (const Run& run : list.runs)
    rows.push_back({run.run_id, time_cell(run.started_at), cell(run.outcome), cell(run.exit_code),
                    duration_cell(run.duration),
                    duration_cell(run.used(&Resources::cpu_total_seconds)),
                    size_cell(run.used(&Resources::max_memory_bytes)), note_on(run)});
  return table(rows, style);
}

std::string show_change(const JobChange& change) {
  if (change.run_id) return *change.run_id + '\n';
  if (change.cancelled) return "Cancelled " + counted(*change.cancelled, "run", "runs") + ".\n";
  return fmt::format("{} is {}.\n", printable(change.name),
                     change.paused.value_or(false) ? "paused" : "not paused");
}

// A terminal gets no control character but line ends and tabs, since others could make it act.
Status print_stream(int standard, const std::string& text) {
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

Result<int> print_logs(const RunQuery& query, bool as_json) {
  if (as_json) return print_reply(op::logs, query, true, [](const Logs&) { return ""; });
  const Logs logs = TRY(ask_daemon(op::logs, query).and_then(decode_reply<Logs>));
  TRY(print_stream(STDOUT_FILENO, logs.stdout_));
  TRY(print_stream(STDERR_FILENO, logs.stderr_));
  return 0;
}

TableRow claim_row(const ClaimView& claim) {
  std::vector<std::string> needs;
  for (const auto& [name, amount] : claim.needs) needs.push_back(name + '=' + cell(amount));
  const std::string holds = claim.gpus.empty() ? "holds" : "holds GPU " + join(claim.gpus, ",");
  return {cell(claim.label),
          cell(claim.owner),
          cell(claim.pid),
          join(needs, ","),
          duration_cell(claim.wait_seconds),
          claim.why ? "waits: " + *claim.why : holds};
}

std::string show_grants(const PoolView& pool, TextStyle style) {
  std::vector<TableRow> resources{{"RESOURCE", "CAPACITY", "HELD", "WANTED", "QUOTA"}};
  for (const auto& [name, resource] : pool.resources)
    resources.push_back({name, cell(resource.capacity), cell(resource.allocated),
                         cell(resource.wanted), cell(resource.quota)});
  std::vector<TableRow> claims{{"CLAIM", "OWNER", "PID", "NEEDS", "WAITED", "STATE"}};
  std::ranges::transform(pool.holders, std::back_inserter(claims), claim_row);
  std::ranges::transform(pool.waiters, std::back_inserter(claims), claim_row);
  return table(resources, style) + (claims.size() > 1 ? '\n' + table(claims, style) : "");
}

std::string show_dag_run(const DagRunView& run, TextStyle style) {
  std::vector<TableRow> rows{{"TASK", "STATE", "WALL", "CPU", "MEMORY", "WHY"}};
  for (const auto& [id, task] : run.tasks)
    rows.push_back({id, task.state, duration_cell(task.duration),
                    duration_cell(task.used(&Resources::cpu_total_seconds)),
                    size_cell(task.used(&Resources::max_memory_bytes)), cell(task.why)});
  return printable(fmt::format("{}  run {}  {}", run.name, run.run_key, run.state)) + '\n' +
         table(rows, style);
}

}  // namespace

Result<int> job_command(const JobOptions& options) {
  const JobQuery job{options.job, options.owner};
  if (options.verb == "jobs") return print_reply(op::jobs, {}, options.json, show_jobs);
  if (options.verb == "runs")
    return print_reply(op::runs, {job, options.limit}, options.json, show_runs);
  if (options.verb == "logs") return print_logs({job, options.run}, options.json);
  for (const auto& change : {op::start, op::cancel, op::pause})
    if (options.verb == change.verb) return print_reply(change, job, options.json, show_change);
  return print_reply(op::resume, job, options.json, show_change);
}

Result<int> grants_command(const PoolQuery& query) {
  return print_reply(op::pool, {}, query.json, show_grants);
}

Result<int> dags_command(const PoolQuery& query) {
  if (!query.dag) return print_reply(op::dags, {}, query.json, show_dags);
  return print_reply(op::dag_run, {{*query.dag}, query.run}, query.json, show_dag_run);
}

Result<int> ui_command(const std::optional<std::string>& url) {
  return print_reply(op::ui, {}, false, [&](const SignInLink& link) {
    std::string base = url.value_or(link.url);
    if (!base.ends_with('/')) base += '/';
    // A browser never sends what follows the '#', so the code reaches no proxy's log.
    std::string text = fmt::format("{}#sign-in={}\n", base, link.code);
    if (isatty(STDOUT_FILENO) != 0)
      text +=
          fmt::format("This link signs you in once, within {:g} seconds.\n", link.seconds.count());
    return text;
  });
}

}  // namespace tidemark
