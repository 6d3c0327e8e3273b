// Crontabs, as Debian's cron reads them.
#pragma once

#include <functional>

#include "config/config.h"
#include "config/sources.h"

namespace tidemark {

// What the configuration says of a crontab. The rest follows from its path, owner and lines.
struct CrontabForm {
  std::string user;
  std::optional<bool> user_column;
  // If Debian's cron does, CRON_TZ counts for nothing, and MAILTO, SHELL and HOME are its affair.
  bool we_run_it = true;
  // If set, a line that cannot be read is passed here and left out.
  std::function<void(const Error&)> on_unreadable_line;
};

struct CrontabJob {
  JobConfig job;
  int line = 0;
};

// By its extension, or else by its first line that is no comment.
bool is_crontab(const SourceFile& source);

// Whether the file lies in one of cron's folders, under a name that cron does not read.
bool is_ignored_by_cron(const std::string& path);

// Each job starts as a copy of `defaults`, but the crontab alone says who runs it, where and with
// what environment. This checks the source's owner.
Result<std::vector<CrontabJob>> read_crontab(const SourceFile& source, const CrontabForm& form,
                                             const JobConfig& defaults, const Sources& sources);

}  // namespace tidemark
