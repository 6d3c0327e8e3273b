// `agent attach` measures what is running already. It never sends a signal.
#include <unistd.h>

#include <filesystem>

#include "exec/signals.h"
#include "measure/proc/procfs.h"
#include "programs/agent/commands.h"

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

// A process with its descendants, or a cgroup with those below it.
struct AttachTarget {
  pid_t root = 0;  // 0 for a cgroup.
  Count root_start_ticks = 0;
  std::string cgroup;

  [[nodiscard]] std::vector<pid_t> processes() const {
    auto pids = root != 0 ? Procfs().descendants(root) : processes_in(cgroup);
    std::erase(pids, getpid());
    return pids;
  }

  [[nodiscard]] bool root_ended() const {
    if (root == 0) return false;
    const auto stat = Procfs().stat(root);
    return !stat || stat->zombie() || stat->start_ticks != root_start_ticks;
  }
};

Result<AttachTarget> find_process(pid_t pid) {
  const auto stat = Procfs().stat(pid);
  if (!stat || stat->zombie()) return fail("no process {} is running", pid);
  if (stat->kernel_thread) return fail("{} is a kernel thread", pid);
  // Only a process has a group of threads to signal.
  if (tgkill(pid, pid, 0) != 0 && errno == ESRCH)
    return fail("{} is a thread; give its process", pid);
  return AttachTarget{.root = pid, .root_start_ticks = stat->start_ticks};
}

// `path` is a folder, or a path as /proc/PID/cgroup and systemctl show it.
Result<AttachTarget> find_cgroup(const std::string& path) {
  for (const auto* mount : {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"}) {
    AttachTarget target{.cgroup = mount + path};
    if (access((target.cgroup + "/cgroup.procs").c_str(), R_OK) != 0) continue;
    if (target.processes().empty()) return fail("no process is in the cgroup {}", path);
    return target;
  }
  return fail("{} is not a cgroup that can be read", path);
}

// Measures until the target ends, a signal asks us to end, or the time of --for has passed.
Result<RunRecord> measure_target(const AttachTarget& target, Meter& meter,
                                 const AttachOptions& options) {
  SignalInbox inbox = TRY(SignalInbox::open());
  const Fd root_exit = open_pidfd(target.root);
  Tree& tree = meter.tree();
  RunRecord record{
      .command = {target.root != 0 ? Procfs().command(target.root) : "cgroup " + target.cgroup}};
  Redactor redactor = options.redactor();
  for (const pid_t pid : target.processes()) redactor.add_variables(variables_of(pid));
  tree.adopt(target.processes());
  record.started_at = wall_clock();
  const Instant started = now();
  const Instant deadline = options.longest ? started + *options.longest : Instant::max();
  meter.start(started);
  tree.adopt(target.processes());  // Some may have been born during the first listing.

  bool asked_to_end = false;
  while (!asked_to_end && now() < deadline && !target.root_ended() && !tree.empty()) {
    const Instant next_scan = root_exit ? Instant::max() : now() + kCgroupScanPause;
    wait_readable({inbox.fd(), root_exit.get(), tree.wake_fd()},
                  std::min({meter.next_update(), next_scan, deadline}));
    while (const auto signal = inbox.take()) {
      asked_to_end |= asks_to_end(signal->number);
      if (signal->number == SIGTSTP) raise_with_default_action(signal->number);
    }
    if (target.root == 0) tree.adopt(target.processes());
    meter.update(now());
  }
  meter.finish(record, now(), target.root != 0 ? RunEnd::of_root : RunEnd::of_tree);
  record.outcome = Outcome::success;
  redact(record, redactor);
  record.command = {join(record.command)};
  return record;
}

}  // namespace

Result<int> attach_command(const AttachOptions& options) {
  if (options.pid == 0 && options.cgroup.empty()) return fail("name a PID, or --cgroup PATH");
  const AttachTarget target =
      TRY(options.pid != 0 ? find_process(options.pid) : find_cgroup(options.cgroup));
  const auto caller = TRY(sudo_caller());
  Outputs outputs = TRY(Outputs::open(options.output, STDOUT_FILENO, caller));
  Measurement measurement = TRY(Measurement::open(options));
  TRY(outputs.clear());
  const RunRecord record = TRY(measure_target(target, measurement.meter, options));
  TRY(outputs.write(record));
  return 0;
}

}  // namespace tidemark
