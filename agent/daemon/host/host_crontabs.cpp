#include "daemon/host/host_crontabs.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "config/crontab.h"

namespace tidemark {
namespace {

constexpr Bytes kLargestCrontab = 1 * kMiB;

// Maps the path of each crontab to its user, which is empty where each line names its own.
std::map<std::string, std::string> list_crontabs() {
  std::map<std::string, std::string> crontabs{{"/etc/crontab", ""}};
  for (const std::string& name : list_folder("/etc/cron.d")) crontabs["/etc/cron.d/" + name] = "";
  for (const std::string& name : list_folder("/var/spool/cron/crontabs"))
    crontabs["/var/spool/cron/crontabs/" + name] = name;
  std::erase_if(crontabs, [](const auto& crontab) { return is_ignored_by_cron(crontab.first); });
  return crontabs;
}

std::optional<std::string> stamp_of(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return std::nullopt;
  return fmt::format("{} {} {}.{}", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

Result<std::vector<CronLine>> read_cron_lines(const std::string& path, const CrontabForm& form,
                                              std::size_t most_jobs_a_user) {
  const Sources sources(Permissions::enforce, kLargestCrontab);
  const SourceFile source = TRY(sources.read_of_any_owner(path));
  std::vector<CronLine> lines;
  for (auto& [job, number] : TRY(read_crontab(source, form, {}, sources))) {
    const passwd* account = getpwnam(job.user.c_str());
    if (account == nullptr || !job.schedule) continue;  // Cron does not run it either.
    CronLine line{.key = {form.user.empty() ? 0 : account->pw_uid, Origin::cron, job.name},
                  .uid = account->pw_uid,
                  .number = number,
                  .user = job.user,
                  .schedule = *job.schedule,
                  .command = std::move(job.command),
                  .environment = std::move(job.environment)};
    if (line.key.owner != 0 && lines.size() == most_jobs_a_user) {
      log_error(fmt::format("{}:{}: the jobs from here on are past userQuota.jobs", path, number));
      break;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace

bool refresh(HostCrontabs& crontabs, std::size_t most_jobs_a_user) {
  HostCrontabs before = std::exchange(crontabs, {});
  bool changed = false;
  for (const auto& [path, user] : list_crontabs()) {
    const auto stamp = stamp_of(path);
    if (!stamp) continue;
    HostCrontab& crontab = crontabs[path] = std::move(before[path]);
    if (std::exchange(crontab.stamp, *stamp) == *stamp) continue;
    changed = true;
    crontab.first_error.clear();
    const auto complain = [&crontab](const Error& error) {
      if (!crontab.first_error.empty()) return;
      crontab.first_error = error.message;
      log_error("a crontab may have jobs that are not watched: " + error.message);
    };
    const CrontabForm form{.user = user,
                           .user_column = user.empty(),
                           .we_run_it = false,
                           .on_unreadable_line = complain};
    auto lines = read_cron_lines(path, form, most_jobs_a_user);
    crontab.is_unreadable = !lines;
    if (lines)
      crontab.lines = *std::move(lines);
    else
      complain(lines.error());
  }
  return changed || before.size() != crontabs.size();
}

}  // namespace tidemark
