#include <array>
#include <filesystem>

#include "programs/service/commands.h"
#include "programs/service/dag_session.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

void declare_executor(CLI::App& command, DagRequest& request) {
  SlurmOptions& slurm = request.slurm;
  auto* executor =
      add_choice(command, "--executor", request.on_slurm, {{"local", false}, {"slurm", true}},
                 "Run tasks on this host (the default), or each as a batch job");
  command.add_option("--sbatch-option", slurm.sbatch_options, "Add this to every sbatch")
      ->type_name("OPTION")
      ->allow_extra_args(false)
      ->take_all()
      ->needs(executor);
  add_parsed(command, "--slurm-jobs", "N", slurm.most_jobs, number_within(1, 10000),
             "The most jobs that are pending or running (100)")
      ->needs(executor);
  command.add_option("--slurm-agent", slurm.agent, "Where the nodes find agent")
      ->type_name("PATH")
      ->needs(executor);
}

DagAction declare_run(CLI::App& command) {
  const auto request = std::make_shared<DagRequest>();
  OutputOptions& output = request->output;
  auto* file = command.add_option("FILE", request->path, "The DAG file")->type_name("");
  command.add_flag("--resume", request->resume, "Run only what did not succeed last time");
  command.add_flag("--no-plan", request->no_plan,
                   "Start the most urgent task that fits, with no plan");
  command.add_flag("-q,--quiet", request->quiet, "Show only the tasks' output and failures");
  command.add_flag_callback(
      "--json", [&output] { output.format = Format::json; }, "Give the run document as the report");
  add_report_files(command, output);
  add_source_option(command, request->source);
  command
      .add_option("--state-folder", request->state_folder,
                  "Keep the journal and what is learned under this folder")
      ->type_name("FOLDER");
  declare_executor(command, *request);
  command.add_flag("--from-daemon", request->from_daemon)->group("")->excludes(file);
  return [request]() -> Result<int> {
    if (request->path.empty() && !request->from_daemon)
      return fail("name a DAG file, as in 'agent dag run dag.yaml'");
    const OutputOptions& to = request->output;
    for (const auto& path : {to.path, to.trace_path, to.html_path})
      TRY(spare_dag_file(request->path, path));
    return run_dag(*request);
  };
}

struct DagVerb {
  const char* name;
  const char* help;
  DagAction (*declare)(CLI::App& command);
};

constexpr auto kDagVerbs =
    std::to_array<DagVerb>({{"run", "Run the tasks, each measured by itself", declare_run},
                            {"plan", "Search for a short schedule, and show it", declare_plan},
                            {"graph", "Print the graph as DOT or Mermaid", declare_graph}});

}  // namespace

Status spare_dag_file(const std::string& path, const std::optional<std::string>& output) {
  std::error_code absent;
  if (output && std::filesystem::equivalent(path, *output, absent))
    return fail("{} is the DAG file; write to another", *output);
  return {};
}

Result<int> dag_command(std::span<char*> arguments) {
  CLI::App app("Run, plan or draw a graph of tasks", "agent dag");
  app.option_defaults()->take_last();
  app.require_subcommand(1);
  std::map<const CLI::App*, DagAction> actions;
  for (const DagVerb& verb : kDagVerbs) {
    CLI::App* command = app.add_subcommand(verb.name, verb.help);
    actions[command] = verb.declare(*command);
  }
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  return actions.at(app.get_subcommands().front())();
}

}  // namespace tidemark
