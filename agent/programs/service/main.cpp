// tidemark-service: the subcommands of `agent` that need YAML, SQLite and time zones.
#include "daemon/app/daemon.h"
#include "programs/service/dag_commands.h"
#include "programs/service/schedule_commands.h"
#include "programs/service/watch_commands.h"
#include "ui/cli/program.h"

namespace tidemark {
namespace {

// Each parses its own arguments, the first of which is its name.
using Subcommand = std::pair<std::string_view, Result<int> (*)(std::span<char*>)>;

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"daemon", daemon_command},
    {"dag", dag_command},
    {"check", check_command},
    {"alerts", alerts_command},
    {"silence", change_command},
    {"unsilence", change_command},
    {"accept", change_command},
    {"forget", change_command},
    {"config", config_command},
    {"cron", cron_command},
});

Result<int> serve(std::span<char*> arguments) {
  for (const auto& [name, command] : kSubcommands)
    if (arguments.size() > 1 && arguments[1] == name) return command(arguments.subspan(1));
  return fail("this program is started by 'agent'; see 'agent --help'");
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::serve, count, arguments);
}
