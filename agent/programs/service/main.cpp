// tidemark-service: the subcommands of `agent` that need YAML, SQLite and time zones.
#include <array>

#include "daemon/app/daemon.h"
#include "programs/service/commands.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

Result<int> daemon_command(std::span<char*> arguments) {
  std::optional<std::string> config_path;
  CLI::App app("Run scheduled jobs, and measure for users without root", "agent daemon");
  app.add_option("-c,--config", config_path,
                 "YAML or a crontab (/etc/tidemark/config.yaml, if there is one)")
      ->type_name("FILE");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  return tl::unexpected(run_daemon(std::move(config_path)));
}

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
