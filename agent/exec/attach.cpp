#include "exec/attach.h"

#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "exec/signals.h"
#include "exec/spawn.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

// Processes join a cgroup from outside, as with `docker exec`.
constexpr Seconds kCgroupScanPause{0.1};

std::vector<pid_t> processes_in(const std::string& cgroup) {
  namespace fs = std::filesystem;
  std::string listed;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(cgroup, error), end; !error && entry != end;
       entry.increment(error))
    if (entry->path().filename() == "cgroup.procs") listed += read_file(entry->path()).value_or("");
  return parse_pids(listed);
}

Variables variables_of(pid_t pid) {
  const std::string entries = Procfs().variables(pid);
  return parse_environment(split(entries, {"\0", 1}));
}

}  // namespace

Result<AttachTarget> AttachTarget::process(pid_t pid) {
  const auto stat = Procfs().stat(pid);
  if (!stat || stat->zombie()) return fail("no process {} is running", pid);
  if (stat->kernel_thread) return fail("{} is a kernel thread", pid);
  // Only a process has a group of threads to signal.
  if (tgkill(pid, pid, 0) != 0 && errno == ESRCH)
    return fail("{} is a thread; give its process", pid);
  AttachTarget target;
  target.root_ = pid;
  target.root_start_ticks_ = stat->start_ticks;
  return target;
}

Result<AttachTarget> AttachTarget::cgroup(const std::string& path) {
  for (const auto* mount : {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"}) {
    AttachTarget target;
    target.cgroup_ = mount + path;
    if (access((target.cgroup_ + "/cgroup.procs").c_str(), R_OK) != 0) continue;
    if (target.processes().empty()) return fail("no process is in the cgroup {}", path);
    return target;
  }
  return fail("{} is not a cgroup that can be read", path);
}

std::vector<pid_t> AttachTarget::processes() const {
  auto pids = root_ != 0 ? Procfs().descendants(root_) : processes_in(cgroup_);
  std::erase(pids, getpid());
  return pids;
}

bool AttachTarget::root_ended() const {
  if (root_ == 0) return false;
  const auto stat = Procfs().stat(root_);
  return !stat || stat->zombie() || stat->start_ticks != root_start_ticks_;
}

Result<RunRecord> AttachTarget::measure(Meter& meter, std::optional<Seconds> longest,
                                        Redactor redactor) const {
  SignalInbox inbox = TRY(SignalInbox::open());
  const Fd root_exit = open_pidfd(root_);
  Tree& tree = meter.tree();
  RunRecord record{.command = {root_ != 0 ? Procfs().command(root_) : "cgroup " + cgroup_}};
  for (const pid_t pid : processes()) redactor.add_variables(variables_of(pid));
  tree.adopt(processes());
  record.started_at = wall_clock();
  const Instant started = now();
  const Instant deadline = longest ? started + *longest : Instant::max();
  meter.start(started);
  tree.adopt(processes());  // Those that were born while the first were listed.

  bool asked_to_end = false;
  while (!asked_to_end && now() < deadline && !root_ended() && !tree.empty()) {
    const Instant next_scan = root_exit ? Instant::max() : now() + kCgroupScanPause;
    wait_readable({inbox.fd(), root_exit.get(), tree.wake_fd()},
                  std::min({meter.next_update(), next_scan, deadline}));
    while (const auto signal = inbox.take()) {
      asked_to_end |= asks_to_end(signal->number);
      if (signal->number == SIGTSTP) raise_with_default_action(signal->number);
    }
    if (root_ == 0) tree.adopt(processes());
    meter.update(now());
  }
  meter.finish(record, now(), root_ != 0 ? RunEnd::of_root : RunEnd::of_tree);
  record.outcome = Outcome::success;
  redact(record, redactor);
  record.command = {join(record.command)};
  return record;
}

}  // namespace tidemark
