#include "exec/jobserver/paused_jobs.h"

#include <csignal>

#include "measure/proc/procfs.h"

namespace tidemark {

void PausedJobs::pause_only(std::span<const pid_t> jobs) {
  auto resumed = std::exchange(processes_, {});
  for (const pid_t job : jobs)
    for (const pid_t pid : Procfs().descendants(job)) {
      auto known = resumed.extract(pid);
      signal_pidfd(processes_[pid] = known ? std::move(known.mapped()) : open_pidfd(pid), SIGSTOP);
    }
  for (const auto& [pid, process] : resumed) signal_pidfd(process, SIGCONT);
}

}  // namespace tidemark
