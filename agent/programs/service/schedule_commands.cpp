// `agent cron next` and `agent config check`.
#include <unistd.h>

#include "base/files.h"
#include "config/dag.h"
#include "programs/service/commands.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

std::string next_run(const JobConfig& job, WallTime now) {
  if (!job.enabled) return "disabled";
  if (!job.schedule) return "when started";
  if (job.schedule->at_reboot()) return "at boot";
  const auto next = job.schedule->next_after(now);
  return next ? job.schedule->format(*next) : "never";
}

std::string job_table(const char* heading, std::span<const std::shared_ptr<const JobConfig>> jobs) {
  if (jobs.empty()) return "";
  std::vector<TableRow> rows{{heading, "USER", "SCHEDULE", "NEXT RUN"}};
  const WallTime now = whole_second(wall_clock());
  for (const auto& job : jobs)
    rows.push_back({job->name, job->user.empty() ? "-" : job->user,
                    job->schedule ? printable(job->schedule->text(), 40) : "-",
                    next_run(*job, now)});
  return table(rows, {});
}

Result<int> print_next_times(const std::string& expression, const std::string& zone,
                             const std::optional<std::string>& after, std::size_t count) {
  const auto schedule = Schedule::parse(expression, zone);
  if (!schedule) return fail("{}", printable(schedule.error()));
  std::optional<WallTime> time = after ? schedule->parse_time(*after) : whole_second(wall_clock());
  if (!time)
    return fail("'{}' is not a time; write it like 2027-01-31T04:00:00+01:00", printable(*after));
  for (std::size_t printed = 0; printed < count; ++printed) {
    time = schedule->next_after(*time);
    if (!time) {
      TRY(write_all(STDERR_FILENO, schedule->at_reboot()
                                       ? "never by the clock: @reboot runs at boot\n"
                                       : "never: no date matches this schedule\n"));
      return 1;
    }
    TRY(write_all(STDOUT_FILENO, schedule->format(*time) + '\n'));
  }
  return 0;
}

std::string contents_of(const Config& config) {
  std::vector<std::shared_ptr<const JobConfig>> dags;
  dags.reserve(config.dags.size());
  for (const auto& dag : config.dags) dags.emplace_back(dag, &dag->job);
  return fmt::format("{}{}\n{}{}", counted(config.jobs.size(), "job", "jobs"),
                     dags.empty() ? "" : " and " + counted(dags.size(), "DAG", "DAGs"),
                     job_table("JOB", config.jobs), job_table("DAG", dags));
}

Result<int> check_config(const std::string& path) {
  const auto trusted = load_config(path);
  const Config config = TRY(trusted ? trusted : load_config(path, Permissions::ignore));
  std::vector<std::string> warnings = config.warnings;
  if (!trusted) warnings.push_back(trusted.error().message);
  for (const std::string& warning : warnings)
    TRY(write_all(STDERR_FILENO, fmt::format("warning: {}\n", printable(warning))));
  TRY(write_all(STDOUT_FILENO,
                fmt::format("{} is valid: {}", printable(path), contents_of(config))));
  for (const auto& [owner, job] : config.watched)
    TRY(write_all(STDOUT_FILENO,
                  fmt::format("{} is watched, with {}\n", job->name,
                              job->schedule ? "the schedule " + printable(job->schedule->text())
                                            : "no schedule")));
  return 0;
}

}  // namespace

Result<int> cron_command(std::span<char*> arguments) {
  std::string expression;
  std::string zone;
  std::optional<std::string> after;
  std::size_t count = 5;
  CLI::App app("Preview a schedule", "agent cron");
  auto* next = app.require_subcommand(1)->add_subcommand(
      "next", "Print the next times that a schedule is due");
  next->add_option("expression", expression, "As in a crontab, in quotes")
      ->type_name("")
      ->required();
  next->add_option("--zone", zone, "A time zone, such as Europe/Riga (the host's)")
      ->type_name("ZONE");
  next->add_option("--after", after, "A time in ISO 8601 (now)")->type_name("TIME");
  add_parsed(*next, "--count", "N", count, number_within(1, 100'000), "How many (5)");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  return print_next_times(expression, zone, after, count);
}

Result<int> config_command(std::span<char*> arguments) {
  std::string file;
  CLI::App app("Check a configuration or a crontab", "agent config");
  app.require_subcommand(1)
      ->add_subcommand("check", "List a file's jobs, or say what is wrong with it")
      ->add_option("file", file, "YAML or a crontab")
      ->type_name("")
      ->required();
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  return check_config(file);
}

}  // namespace tidemark
