#pragma once

#include <map>

#include "config/text/environment.h"
#include "model/job.h"
#include "tidemark/schedule.h"

namespace tidemark {

struct CronLine {
  JobKey key;     // Its owner is whoever owns the crontab.
  uid_t uid = 0;  // Whom it runs as.
  int number = 0;
  std::string user;
  Schedule schedule;
  Arguments command;
  Environment environment;  // What the crontab sets.
  WallTime started_in;      // The minute of its last start.
};

struct HostCrontab {
  std::string stamp;           // It changes whenever the file does.
  std::string first_error;     // The first thing that could not be read, if any.
  bool is_unreadable = false;  // If the whole file is, `lines` are the last that were read.
  std::vector<CronLine> lines;
};

using HostCrontabs = std::map<std::string, HostCrontab>;  // By path.

// Updates `crontabs` from the files that Debian's cron reads. Says whether any had changed.
bool refresh(HostCrontabs& crontabs, std::size_t most_jobs_a_user);

}  // namespace tidemark
