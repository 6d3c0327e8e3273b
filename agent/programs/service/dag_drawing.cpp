
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "base/json.h"
#include "dag/engine/grants.h"
#include "dag/state/workload.h"
#include "dag/view/formats.h"
#include "programs/service/commands.h"
#include "tidemark/planner.h"
#include "ui/cli/options.h"
#include "ui/cli/output.h"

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

struct PlanFindings {
  Plan plan;
  Seconds by_bottom_level{};
  Seconds bound{};
  std::size_t guessed_costs = 0;
};

PlanFindings find_plan(const Workload& work, std::optional<Seconds> search_time) {
  const Amounts pool(work.config.pool.begin(), work.config.pool.end());
  const SearchLimits limits =
      search_time ? SearchLimits{std::numeric_limits<std::size_t>::max(), *search_time}
                  : SearchLimits();
  const std::size_t guessed = std::ranges::count(work.bases, false, &Workload::Basis::cost_known);
  return {search_plan(work.dag, pool, limits).value(), simulate(work.dag, pool)->makespan,
          makespan_bound(work.dag, pool), guessed};
}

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

std::string plan_as_json(const Dag& dag, const PlanFindings& found) {
  PlanDocument document{found.plan.makespan, found.by_bottom_level, found.bound,
                        found.guessed_costs};
  for (const TaskIndex task : found.plan.order) {
    const Seconds start = found.plan.starts[task];
    document.tasks.emplace_back(dag.id(task), PlannedTask{start, start + dag.cost(task)});
  }
  return to_json(document) + '\n';
}

std::string plan_verdict(const PlanFindings& found) {
  const Seconds makespan = found.plan.makespan;
  std::string text = fmt::format("\nThe plan takes {}, ", format_duration(makespan));
  text += makespan < found.by_bottom_level
              ? fmt::format("{:.1f}% less than the {} of dispatch by bottom level.",
                            100 * (1 - makespan / found.by_bottom_level),
                            format_duration(found.by_bottom_level))
              : "as dispatch by bottom level does.";
  text += fmt::format("\nNo plan can take less than {}.\n", format_duration(found.bound));
  if (found.guessed_costs > 0)
    text += fmt::format("The cost of {} is a guess: declare `cost`, or run the DAG once.\n",
                        counted(found.guessed_costs, "task", "tasks"));
  return text;
}

Result<int> deliver_drawing(Destination& destination, std::string_view text) {
  TRY(destination.clear());
  TRY(destination.write(text));
  TRY(destination.close());
  return 0;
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
  const PlanFindings found = find_plan(work, request.search_time);
  return deliver_drawing(
      out, request.json ? plan_as_json(work.dag, found)
                        : format_gantt(work.dag, found.plan, out.style()) + plan_verdict(found));
}

// It has no use for a pool, so a DAG can be drawn on a host that could not run it.
Result<int> show_graph(const GraphRequest& request) {
  const auto caller = TRY(sudo_caller());
  TRY(spare_dag_file(request.path, request.output));
  const DagConfig config = TRY(load_dag_file(request.path));
  const auto dag = Dag::from(nodes_of(config));
  if (!dag) return fail("{}", dag.error());
  Destination out = TRY(Destination::open(request.output, STDOUT_FILENO, caller));
  return deliver_drawing(
      out, request.mermaid ? format_mermaid(*dag) : format_dot(*dag, config.job.name));
}

}  // namespace

DagAction declare_plan(CLI::App& command) {
  const auto request = std::make_shared<PlanRequest>();
  command.add_option("FILE", request->path, "The DAG file")->required();
  command.add_flag("--json", request->json, "Print JSON in place of the chart");
  command.add_option("-o,--output", request->output, "Write to this file")->type_name("FILE");
  command
      .add_option("--state-folder", request->state_folder,
                  "Where 'agent dag run' keeps what it has learned")
      ->type_name("FOLDER");
  add_parsed(command, "--search-time", "DURATION", request->search_time, duration_from(Seconds()),
             "Search for up to this long, in place of 10,000 schedules or a second");
  return [request] { return show_plan(*request); };
}

DagAction declare_graph(CLI::App& command) {
  const auto request = std::make_shared<GraphRequest>();
  command.add_option("FILE", request->path, "The DAG file")->required();
  add_choice(command, "--format", request->mermaid, {{"dot", false}, {"mermaid", true}},
             "The language of the drawing (dot)");
  command.add_option("-o,--output", request->output, "Write to this file")->type_name("FILE");
  return [request] { return show_graph(*request); };
}

}  // namespace tidemark
