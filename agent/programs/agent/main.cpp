// The command line of `agent`: its subcommands and their options.
#include <unistd.h>

#include <array>

#include "config/text/words.h"
#include "exec/shim/shim.h"
#include "programs/agent/commands.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

// The headings under which `agent --help` lists subcommands.
constexpr const char* kMeasuring = "Measuring";
constexpr const char* kScheduling = "Scheduled jobs";
constexpr const char* kWatching = "Watching";
constexpr const char* kSharing = "Graphs and pools";

// A subcommand whose libraries would slow every start of `agent`, so another program runs it.
struct Delegated {
  const char* topic;
  const char* name;
  const char* help;
  const char* program = "tidemark-service";
};

constexpr auto kDelegated = std::to_array<Delegated>({
    {kScheduling, "daemon", "Run scheduled jobs, and measure for users without root"},
    {kScheduling, "config", "Check a configuration or a crontab"},
    {kScheduling, "cron", "Preview a schedule"},
    {kWatching, "alerts", "List the open conditions and the latest alerts"},
    {kWatching, "silence", "Hold back a job's alerts"},
    {kWatching, "unsilence", "End a silence"},
    {kWatching, "accept", "Take a job's regression as its new level"},
    {kWatching, "check", "Check the watched jobs once, where there is no daemon"},
    {kWatching, "forget", "Delete a named job with its history"},
    {kWatching, "top", "Watch the jobs and the node in the terminal", "tidemark-top"},
    {kSharing, "dag", "Run, plan or draw a graph of tasks"},
    {kSharing, "pool", "Show why work waits: batch pools, queues and the fleet", "tidemark-pools"},
});

constexpr const char* kFirstSteps = R"(To begin:
  agent run -- make -j8    Measure a build
  agent doctor             See whether this host gives exact figures
  agent run --help         Each subcommand has its own help)";

constexpr std::size_t kKeptForTrace = 5000;
constexpr std::size_t kMostKept = 1'000'000;

// No program runs in under 64 KiB, so such a limit most likely lacks its unit.
Result<Bytes> parse_memory_limit(std::string_view text) {
  const Bytes size = TRY(parse_size(text));
  if (size < 64 * kKiB) return fail("'{}' is only {}; write it like 512M", text, format_size(size));
  return size;
}

Result<std::string> parse_job_name(const std::string& text) {
  TRY(check_job_name(text));
  return text;
}

Result<std::string> parse_web_address(const std::string& text) {
  for (const std::string_view scheme : {"http://", "https://"})
    if (equal_ignoring_case(std::string_view(text).substr(0, scheme.size()), scheme)) return text;
  return fail("'{}' is not an address; write it like http://localhost:9745", text);
}

// Reads "gpu=1,memory_mb=4G".
Result<Amounts> parse_needs(std::string_view text) {
  Amounts needs;
  for (const std::string_view need : split(text, ",")) {
    const auto sides = split(need, "=");
    if (sides.size() != 2 || trim(sides[0]).empty())
      return fail("'{}' is not a need; write it like gpu=1", need);
    const std::string_view resource = trim(sides[0]);
    const Amount amount = TRY(parse_amount(resource, trim(sides[1])));
    if (!needs.emplace(resource, amount).second) return fail("{} is named twice", resource);
  }
  if (needs.empty()) return fail("name a need, like gpu=1");
  return needs;
}

void add_measure_options(CLI::App& app, ReportOptions& options) {
  OutputOptions& output = options.output;
  auto* format = add_choice(
      app, "--format", output.format,
      {{"summary", Format::summary}, {"json", Format::json}, {"snakemake", Format::snakemake}},
      "The form of the report (summary)");
  app.add_flag_callback(
         "--json", [&output] { output.format = Format::json; }, "The same as --format json")
      ->excludes(format);
  app.add_flag("--tree", output.tree, "Add the process tree to the summary");
  app.add_flag_callback(
      "--no-redact", [&options] { options.redacts = false; }, "Leave secrets in command lines");
  add_report_files(app, output);
  add_source_option(app, options.source);
  add_parsed(app, "--interval", "DURATION", options.series.interval,
             duration_from(SeriesOptions::kShortestInterval),
             "The time between points of the charts (1s; at least 0.1s)");
  add_parsed(app, "--history", "N", options.series.history,
             number_within(0, SeriesOptions::kLongestHistory),
             "The most points that they keep (240; up to 2000; 0 for none)");
  const auto* keep =
      add_parsed(app, "--keep", "N", options.tree.kept_processes, number_within(0, kMostKept),
                 "How many processes to list (100; 5000 with --trace)");
  app.callback([&options, keep] {
    if (options.output.trace_path && keep->empty()) options.tree.kept_processes = kKeptForTrace;
  });
}

void add_jobserver_options(CLI::App& run, RunOptions& options) {
  auto* serves = run.add_flag("--jobserver", options.serves_jobs,
                              "Let make, ninja and cargo run as many jobs as fit in memory");
  JobserverOptions& jobserver = options.jobserver;
  add_parsed(run, "--memory-budget", "SIZE", jobserver.budget, parse_memory_limit,
             "What the build must fit in (90% of what is free)")
      ->needs(serves);
  add_parsed(run, "-j,--jobs", "N", jobserver.slots, number_within(1, JobserverOptions::kMostSlots),
             "The most jobs at once (the CPUs)")
      ->needs(serves);
  add_parsed(run, "--job-memory", "SIZE", jobserver.job_memory, parse_memory_limit,
             "What one job may need (learned as the build goes)")
      ->needs(serves);
}

void add_needs_option(CLI::App& run, RunOptions& options) {
  run.add_option_function<std::vector<std::string>>(
         "--needs",
         [&options](const std::vector<std::string>& lists) {
           auto needs = parse_needs(join(lists, ","));
           if (!needs) throw CLI::ValidationError("--needs", needs.error().message);
           options.needs = *std::move(needs);
         },
         "First wait for this much of the daemon's pool")
      ->type_name("NAME=N,...")
      ->take_all();
}

// Whether --needs or a jobserver option may be meant. Declaring them would slow every other run.
bool may_share_resources(std::span<char*> arguments) {
  for (const std::string_view word : arguments) {
    if (word == "--") break;
    for (const char* start : {"--needs", "--job", "--memory", "--help", "-j", "-h"})
      if (word.starts_with(start)) return true;
  }
  return false;
}

CLI::App* add_json_command(CLI::App& app, const std::string& name, const std::string& help,
                           bool& json) {
  auto* command = app.add_subcommand(name, help);
  command->add_flag("--json", json, "Print what the HTTP API gives");
  return command;
}

CLI::App* add_run(CLI::App& app, RunOptions& options, std::span<char*> arguments) {
  auto* run = app.add_subcommand("run",
                                 "Run a command and report what its whole tree used\n\n"
                                 "Usage: agent run [OPTIONS] [--] COMMAND [ARGUMENT...]");
  add_measure_options(*run, options);
  const auto positive = duration_from(Seconds(0.001));
  add_parsed(*run, "--timeout", "DURATION", options.limits.timeout, positive,
             "End the tree after this long");
  add_parsed(*run, "--kill-after", "DURATION", options.limits.kill_after, parse_duration,
             "The time from SIGTERM to SIGKILL (5s)")
      ->needs("--timeout");
  add_parsed(*run, "--max-cpu-time", "DURATION", options.limits.cpu_time, positive,
             "Kill the tree past this CPU time");
  add_parsed(*run, "--max-memory", "SIZE", options.tree.memory_limit, parse_memory_limit,
             "Kill the tree past this memory");
  add_parsed(*run, "--name", "JOB", options.name, parse_job_name,
             "Record the run as a job of yours, for the watchdog");
  run->add_flag("--wait-tree", options.wait_tree,
                "Also wait for processes that outlive the command");
  run->add_option("--user", options.user, "Run the command as this user (under sudo: its caller)")
      ->type_name("USER");
  if (may_share_resources(arguments)) {
    add_needs_option(*run, options);
    add_jobserver_options(*run, options);
  }
  run->footer(
      "The report goes to stderr, and the exit status is the command's.\n"
      "Write a SIZE like 512M or 1.5G, and a DURATION like 250ms, 90s or 1h30m.");
  return run;
}

CLI::App* add_attach(CLI::App& app, AttachOptions& options) {
  auto* attach = app.add_subcommand("attach", "Measure a running process or cgroup from now on");
  const auto parse_pid = [](std::string_view text) -> Result<pid_t> {
    return static_cast<pid_t>(TRY(number_within(1, std::numeric_limits<pid_t>::max())(text)));
  };
  auto* pid =
      add_parsed(*attach, "pid", "PID", options.pid, parse_pid, "A process, with its descendants");
  attach->add_option("--cgroup", options.cgroup, "Measure this cgroup, and those below it, instead")
      ->type_name("PATH")
      ->excludes(pid);
  add_parsed(*attach, "--for", "DURATION", options.longest, duration_from(Seconds(0.001)),
             "Stop measuring after this long");
  add_measure_options(*attach, options);
  attach->footer("The report goes to stdout when the target ends, at Ctrl-C, or after --for.");
  options.adopting = true;
  return attach;
}

// The subcommand that is named sets `query.verb`.
void add_job_commands(CLI::App& app, JobOptions& query) {
  const auto add = [&](const std::string& verb, const std::string& help) {
    auto* command = add_json_command(app, verb, help, query.json)->group(kScheduling);
    command->callback([&query, verb] { query.verb = verb; });
    if (verb == "jobs") return command;
    command->add_option("job", query.job, "Its name, as 'agent jobs' lists it")->required();
    command->add_option("--owner", query.owner, "For root: the uid whose job it is")
        ->type_name("UID");
    return command;
  };
  add("jobs", "List the daemon's jobs");
  add_parsed(*add("runs", "List a job's latest runs"), "-n,--limit", "N", query.limit,
             number_within(1, 1000), "How many (20)");
  add("logs", "Show the output of a job's latest run")
      ->add_option("--run", query.run, "Of this run instead")
      ->type_name("ID");
  add("start", "Run a job now");
  add("cancel", "End a job's runs");
  add("pause", "Keep a job from starting by itself");
  add("resume", "Undo a pause");
}

CLI::App* add_grants(CLI::App& app, PoolQuery& query) {
  return add_json_command(app, "grants", "Show who holds the daemon's pool, and who waits",
                          query.json);
}

CLI::App* add_dags(CLI::App& app, PoolQuery& query) {
  auto* dags =
      add_json_command(app, "dags", "List the daemon's DAGs, or the tasks of a run", query.json);
  auto* name = dags->add_option("dag", query.dag, "Show the latest run of this DAG");
  dags->add_option("--run", query.run, "This run instead")->type_name("KEY")->needs(name);
  return dags;
}

CLI::App* add_ui(CLI::App& app, std::optional<std::string>& url) {
  auto* ui = app.add_subcommand("ui", "Print a link that signs in to the dashboard");
  add_parsed(*ui, "--url", "URL", url, parse_web_address,
             "Where the browser finds the daemon, if through a tunnel or a proxy");
  return ui;
}

// Cuts the command off the arguments of `agent run`: what follows "--", or else the first word that
// is neither an option nor an option's value.
std::vector<std::string> take_command(std::span<char*>& arguments, const CLI::App& run) {
  std::size_t end = 2;
  for (; end < arguments.size() && arguments[end][0] == '-'; ++end) {
    if (std::string_view(arguments[end]) == "--") break;
    const auto* option = run.get_option_no_throw(arguments[end]);
    if (option != nullptr && option->get_items_expected_min() > 0 && end + 1 < arguments.size())
      ++end;
  }
  auto command = arguments.subspan(end);
  arguments = arguments.first(end);
  if (!command.empty() && std::string_view(command.front()) == "--") command = command.subspan(1);
  return {command.begin(), command.end()};
}

Result<int> exec_delegated(const Delegated& command, std::span<char*> arguments) {
  const std::string program = TRY(find_program(command.program));
  execv(program.c_str(), arguments.data());
  return fail_errno("cannot run {}", program);
}

// Parses the command line and runs the subcommand that it names.
Result<int> dispatch(std::span<char*> arguments) {
  const std::string_view first = arguments.size() > 1 ? arguments[1] : "";
  if (first == "time") return time_command(arguments.subspan(1));
  if (first == "shim") return shim_main();
  for (const Delegated& command : kDelegated)
    if (first == command.name) return exec_delegated(command, arguments);

  CLI::App app("Tidemark: the exact CPU time and peak memory of a whole process tree", "agent");
  app.set_version_flag("--version", "agent (Tidemark) " TIDEMARK_VERSION);
  app.option_defaults()->take_last();
  app.require_subcommand(0, 1);
  RunOptions run_options;
  auto* run = add_run(app, run_options, arguments);
  if (first == "run") {  // Declaring the other subcommands would slow its start.
    // CLI11 would read a command's arguments as options or lists, so it never sees them.
    run_options.command = take_command(arguments, *run);
    if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
    return run_command(run_options);
  }

  AttachOptions attach_options;
  JobOptions query;
  PoolQuery pool_query;
  std::optional<std::string> url;
  run->group(kMeasuring);
  app.add_subcommand("time", "Stand in for GNU time")->group(kMeasuring);
  const auto* attach = add_attach(app, attach_options)->group(kMeasuring);
  const auto* doctor =
      app.add_subcommand("doctor", "Show what this host supports, and why not the rest")
          ->group(kMeasuring);
  for (const Delegated& command : kDelegated)
    app.add_subcommand(command.name, command.help)->group(command.topic);
  add_job_commands(app, query);
  const auto* dags = add_dags(app, pool_query)->group(kSharing);
  const auto* grants = add_grants(app, pool_query)->group(kSharing);
  const auto* ui = add_ui(app, url)->group(kWatching);
  app.footer(kFirstSteps);
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  if (attach->parsed()) return attach_command(attach_options);
  if (doctor->parsed()) return doctor_command();
  if (ui->parsed()) return ui_command(url);
  if (dags->parsed()) return dags_command(pool_query);
  if (grants->parsed()) return grants_command(pool_query);
  if (!query.verb.empty()) return job_command(query);
  return fail("name a subcommand, as in 'agent run -- make'; 'agent --help' lists them");
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::dispatch, count, arguments);
}
