#include "cli/schedule_commands.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "config/config.h"

namespace tidemark {
namespace {

WallTime wall_now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

std::string next_run(const JobConfig& job, WallTime now) {
  if (!job.enabled) return "disabled";
  if (!job.schedule) return "when started";
  if (job.schedule->at_reboot()) return "at boot";
  const auto next = job.schedule->next_after(now);
  return next ? job.schedule->format(*next) : "never";
}

std::string job_table(const Config& config) {
  using Row = std::array<std::string, 4>;
  std::vector<Row> rows{{"JOB", "USER", "SCHEDULE", "NEXT RUN"}};
  const WallTime now = wall_now();
  for (const auto& job : config.jobs)
    rows.push_back({job->name, job->user.empty() ? "-" : printable(job->user),
                    job->schedule ? printable(job->schedule->text(), 40) : "-",
                    next_run(*job, now)});
  std::array<std::size_t, 3> widths{};
  for (const Row& row : rows)
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  std::string table;
  for (const Row& row : rows)
    table += fmt::format("{:{}}  {:{}}  {:{}}  {}\n", row[0], widths[0], row[1], widths[1], row[2],
                         widths[2], row[3]);
  return table;
}

}  // namespace

Result<int> cron_next_command(const std::string& expression, const std::string& zone,
                              const std::optional<std::string>& after, int count) {
  const auto schedule = Schedule::parse(expression, zone);
  if (!schedule) return fail("{}", printable(schedule.error()));
  std::optional<WallTime> time = after ? schedule->parse_time(*after) : wall_now();
  if (!time)
    return fail("'{}' is not a time; write it like 2027-01-31T04:00:00+01:00", printable(*after));
  for (int printed = 0; printed < count; ++printed) {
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

Result<int> config_check_command(const std::string& path) {
  const auto trusted = load_config(path);
  const Config config = TRY(trusted ? trusted : load_config(path, Permissions::ignore));
  if (!trusted)
    TRY(write_all(STDERR_FILENO, fmt::format("warning: {}\n", printable(trusted.error().message))));
  TRY(write_all(STDOUT_FILENO, fmt::format("{} is valid: {}\n{}", printable(path),
                                           counted(config.jobs.size(), "job", "jobs"),
                                           config.jobs.empty() ? "" : job_table(config))));
  return 0;
}

}  // namespace tidemark
