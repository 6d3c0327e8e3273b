#include "programs/service/dag_commands.h"

#include <filesystem>
#include <vector>

#include <array>
#include "programs/service/dag_drawing.h"
#include "programs/service/dag_run_command.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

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
