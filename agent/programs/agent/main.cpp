#include <unistd.h>

#include "exec/shim/shim.h"
#include "programs/agent/arguments.h"
#include "programs/agent/delegated.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

constexpr const char* kFirstSteps = R"(To begin:
  agent run -- make -j8    Measure a build
  agent doctor             See whether this host gives exact figures
  agent run --help         Each subcommand has its own help)";

Result<int> hand_over(const Delegated& command, std::span<char*> arguments) {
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
    if (first == command.name) return hand_over(command, arguments);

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
