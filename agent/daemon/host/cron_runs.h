#pragma once

#include <map>

#include "daemon/jobs/feature.h"
#include "measure/meter.h"
#include "measure/tree/cron_lookout.h"

namespace tidemark {

// Follows the runs that cron has started, and files each when its shell exits.
class CronRuns {
 public:
  CronRuns(const Core& core, CronLookout& lookout) : core_(core), lookout_(lookout) {}

  // `why_unmeasured` is for a start that has no tree.
  void follow(RunHeader header, CronStart start, Redactor redactor,
              const std::string& why_unmeasured);
  // Those that still run are filed as interrupted.
  void end_all();
  // How many trees are held for each user.
  [[nodiscard]] std::map<uid_t, std::size_t> trees() const;

 private:
  struct Run {
    RunHeader header;
    RunRecord record;
    Redactor redactor;
    pid_t pid = 0;
    uid_t uid = 0;
    Instant started;
    std::optional<Meter> meter;
    Fd process;
    EventLoop::Wait exit;
    EventLoop::Wait reading;
  };

  void read(Run& run);
  void end(std::uint32_t id);

  Core core_;
  CronLookout& lookout_;
  std::map<std::uint32_t, Run> runs_;
};

}  // namespace tidemark
