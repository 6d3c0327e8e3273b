// `agent dag run`, `plan` and `graph`. The run itself is in dag_session.cpp.
#include <unistd.h>

#include <filesystem>
#include <limits>

#include "base/json.h"
#include "dag/engine/grants.h"
#include "dag/state/workload.h"
#include "dag/view/formats.h"
#include "programs/service/commands.h"
#include "programs/service/dag_session.h"
#include "tidemark/planner.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

struct PlanRequest {
  std::string path;
  std::string state_folder;
  bool json = false;
  std::optional<std::string> output;
  std::optional<Seconds> search_time;
};

struct GraphRequest {
  std::string path;
  bool mermaid = false;
  std::optional<std::string> output;
};

struct PlannedTask {
  Seconds start{};
  Seconds finish{};
};
JSON_FIELDS(PlannedTask, start, finish)

// What `agent dag plan --json` prints.
struct PlanDocument {
  Seconds makespan{};
  Seconds bottom_level_makespan{};
  Seconds lower_bound{};
  Count guessed_costs = 0;
  std::vector<std::pair<std::string, PlannedTask>> tasks;  // An object, in order of start.
};
JSON_FIELDS(PlanDocument, makespan, bottom_level_makespan, lower_bound, guessed_costs, tasks)

// Refuses an output that would overwrite the DAG file at `path`.
Status spare_dag_file(const std::string& path, const std::optional<std::string>& output) {
  std::error_code absent;
  if (output && std::filesystem::equivalent(path, *output, absent))
    return fail("{} is the DAG file; write to another", *output);
  return {};
}

PlanDocument describe_plan(const Workload& work, const Plan& plan) {
  const Dag& dag = work.dag;
  PlanDocument document{plan.makespan, simulate(dag, work.config.pool)->makespan,
                        makespan_bound(dag, work.config.pool)};
  document.guessed_costs = std::ranges::count(work.bases, false, &Workload::Basis::cost_known);
  for (const TaskIndex task : plan.order) {
    const Seconds start = plan.starts[task];
    document.tasks.emplace_back(dag.id(task), PlannedTask{start, start + dag.cost(task)});
  }
  return document;
}

std::string plan_verdict(const PlanDocument& found) {
  const Seconds makespan = found.makespan;
  std::string text = fmt::format("\nThe plan takes {}, ", format_duration(makespan));
  text += makespan < found.bottom_level_makespan
              ? fmt::format("{:.1f}% less than the {} of dispatch by bottom level.",
                            100 * (1 - makespan / found.bottom_level_makespan),
                            format_duration(found.bottom_level_makespan))
              : "as dispatch by bottom level does.";
  text += fmt::format("\nNo plan can take less than {}.\n", format_duration(found.lower_bound));
  if (found.guessed_costs > 0)
    text += fmt::format("The cost of {} is a guess: declare `cost`, or run the DAG once.\n",
                        counted(found.guessed_costs, "task", "tasks"));
  return text;
}

Result<int> show_plan(const PlanRequest& request) {
  const auto caller = TRY(sudo_caller());
  TRY(spare_dag_file(request.path, request.output));
  DagConfig config = TRY(load_dag_file(request.path));
  share_daemons_pool(config);
  TaskHistory history(StateFiles::of_file(request.state_folder, request.path, caller));
  if (const auto loaded = history.load(); !loaded) complain(loaded.error().message);
  const Workload work = TRY(Workload::of(std::move(config), history));
  Destination out = TRY(Destination::open(request.output, STDOUT_FILENO, caller));
  SearchLimits limits;
  if (request.search_time) limits = {std::numeric_limits<std::size_t>::max(), *request.search_time};
  const Plan plan = search_plan(work.dag, work.config.pool, limits).value();
  const PlanDocument document = describe_plan(work, plan);
  TRY(out.clear());
  TRY(out.finish(request.json
                     ? to_json(document) + '\n'
                     : format_gantt(work.dag, plan, out.style()) + plan_verdict(document)));
  return 0;
}

// A drawing needs no pool, so a DAG can be drawn on a host that could not run it.
Result<int> show_graph(const GraphRequest& request) {
  const auto caller = TRY(sudo_caller());
  TRY(spare_dag_file(request.path, request.output));
  const DagConfig config = TRY(load_dag_file(request.path));
  const auto dag = Dag::from(nodes_of(config));
  if (!dag) return fail("{}", dag.error());
  Destination out = TRY(Destination::open(request.output, STDOUT_FILENO, caller));
  TRY(out.clear());
  TRY(out.finish(request.mermaid ? format_mermaid(*dag) : format_dot(*dag, config.job.name)));
  return 0;
}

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

void declare_run(CLI::App& command, DagRequest& request) {
  auto* file = command.add_option("FILE", request.path, "The DAG file")->type_name("");
  command.add_flag("--resume", request.resume, "Run only what did not succeed last time");
  command.add_flag("--no-plan", request.no_plan,
                   "Start the most urgent task that fits, with no plan");
  command.add_flag("-q,--quiet", request.quiet, "Show only the tasks' output and failures");
  command.add_flag_callback(
      "--json", [&request] { request.output.format = Format::json; },
      "Give the run document as the report");
  add_report_files(command, request.output);
  add_source_option(command, request.source);
  command
      .add_option("--state-folder", request.state_folder,
                  "Keep the journal and what is learned under this folder")
      ->type_name("FOLDER");
  declare_executor(command, request);
  command.add_flag("--from-daemon", request.from_daemon)->group("")->excludes(file);
}

void declare_plan(CLI::App& command, PlanRequest& request) {
  command.add_option("FILE", request.path, "The DAG file")->required();
  command.add_flag("--json", request.json, "Print JSON in place of the chart");
  command.add_option("-o,--output", request.output, "Write to this file")->type_name("FILE");
  command
      .add_option("--state-folder", request.state_folder,
                  "Where 'agent dag run' keeps what it has learned")
      ->type_name("FOLDER");
  add_parsed(command, "--search-time", "DURATION", request.search_time, duration_from(Seconds()),
             "Search for up to this long, in place of 10,000 schedules or a second");
}

void declare_graph(CLI::App& command, GraphRequest& request) {
  command.add_option("FILE", request.path, "The DAG file")->required();
  add_choice(command, "--format", request.mermaid, {{"dot", false}, {"mermaid", true}},
             "The language of the drawing (dot)");
  command.add_option("-o,--output", request.output, "Write to this file")->type_name("FILE");
}

}  // namespace

Result<int> dag_command(std::span<char*> arguments) {
  DagRequest run;
  PlanRequest plan;
  GraphRequest graph;
  CLI::App app("Run, plan or draw a graph of tasks", "agent dag");
  app.option_defaults()->take_last();
  app.require_subcommand(1);
  declare_run(*app.add_subcommand("run", "Run the tasks, each measured by itself"), run);
  declare_plan(*app.add_subcommand("plan", "Search for a short schedule, and show it"), plan);
  declare_graph(*app.add_subcommand("graph", "Print the graph as DOT or Mermaid"), graph);
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  if (app.got_subcommand("plan")) return show_plan(plan);
  if (app.got_subcommand("graph")) return show_graph(graph);
  if (run.path.empty() && !run.from_daemon)
    return fail("name a DAG file, as in 'agent dag run dag.yaml'");
  for (const auto& path : {run.output.path, run.output.trace_path, run.output.html_path})
    TRY(spare_dag_file(run.path, path));
  return run_dag(run);
}

}  // namespace tidemark
