// Crontabs, as Debian's cron reads them.
#pragma once

#include <functional>

#include "config/sources.h"

namespace tidemark {

// What the configuration says of a crontab. The rest follows from its path, owner and lines.
struct CrontabForm {
  std::string user;
  std::optional<bool> user_column;
  // False if the host's cron runs the jobs. CRON_TZ is then ignored, as Debian's cron ignores it,
  // and the values of MAILTO, SHELL and HOME are checked only for their length.
  bool we_run_it = true;
  // If set, a line that cannot be read is passed here and left out.
  std::function<void(const Error&)> on_unreadable_line;
};

struct CrontabJob {
  JobConfig job;
  int line = 0;
};

// Tells a crontab from YAML by the file's extension, or else by its first line that is no comment.
bool is_crontab(const SourceFile& source);

// Whether the file lies in one of cron's folders, under a name that cron does not read.
bool is_ignored_by_cron(const std::string& path);

// Each job starts as a copy of `defaults`, but the crontab alone says who runs it, where and with
// what environment. This checks the source's owner.
Result<std::vector<CrontabJob>> read_crontab(const SourceFile& source, const CrontabForm& form,
                                             const JobConfig& defaults, const Sources& sources);

}  // namespace tidemark
