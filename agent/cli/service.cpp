// tidemark-service: the subcommands of `agent` that need YAML, SQLite and time zones.
#include "cli/options.h"
#include "cli/program.h"
#include "cli/schedule_commands.h"
#include "daemon/daemon.h"

namespace tidemark {
namespace {

Result<int> serve(std::span<char*> arguments) {
  CLI::App app("Tidemark", "agent");
  app.require_subcommand(1);

  std::optional<std::string> config;
  auto* daemon =
      app.add_subcommand("daemon", "Run scheduled jobs, and measure for users without root");
  daemon
      ->add_option("-c,--config", config,
                   "YAML or a crontab (/etc/tidemark/config.yaml, if there is one)")
      ->type_name("FILE");

  std::string file;
  auto* check = app.add_subcommand("config", "Check a configuration or a crontab")
                    ->require_subcommand(1)
                    ->add_subcommand("check", "List its jobs, or say what is wrong");
  check->add_option("file", file, "YAML or a crontab")->type_name("")->required();

  std::string expression;
  std::string zone;
  std::optional<std::string> after;
  std::size_t count = 5;
  auto* next = app.add_subcommand("cron", "Preview a schedule")
                   ->require_subcommand(1)
                   ->add_subcommand("next", "Print the next times that it is due");
  next->add_option("expression", expression, "As in a crontab, in quotes")
      ->type_name("")
      ->required();
  next->add_option("--zone", zone, "A time zone, such as Europe/Riga (the host's)")
      ->type_name("ZONE");
  next->add_option("--after", after, "A time in ISO 8601 (now)")->type_name("TIME");
  add_parsed(*next, "--count", "N", count, number_within(1, 100'000), "How many (5)");

  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  if (check->parsed()) return config_check_command(file);
  if (next->parsed()) return cron_next_command(expression, zone, after, static_cast<int>(count));
  return run_daemon(config).map([] { return 0; });
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::serve, count, arguments);
}
