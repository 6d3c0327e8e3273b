#include "base/redactor.h"
#include "config/text/lines.h"
#include "fuzz/targets.h"
#include "measure/proc/node_counters.h"
#include "measure/proc/procfs.h"

namespace tidemark::fuzz {
namespace {

// Its name is the one part of these files that a process chooses.
void require_name_changes_nothing(const Procfs& procfs, std::string_view name) {
  write_own_file("proc/8/stat",
                 fmt::format("8 ({}) S 5 8 8 0 -1 0 1 2 3 4 0 0 0 0 20 0 6 0 77 0 0\n", name));
  const ProcessStat stat = procfs.stat(8).value();
  require(stat.name == name && stat.parent == 5 && stat.threads == 6 && stat.start_ticks == 77);
}

void require_sane_process(const Procfs& procfs) {
  if (const auto stat = procfs.stat(7)) require(stat->own.cpu() >= Seconds::zero());
  for (const ThreadStat& thread : procfs.threads(7)) require(thread.tid == 7);
  for (const pid_t child : procfs.children(7)) require(child > 0);
  require(Redactor().command_line(procfs.command(7)).find('\0') == std::string::npos);
  std::ignore = procfs.memory(7);
  std::ignore = procfs.shares(7);
}

void require_sane_node() {
  const NodeCounters node = read_node_counters(own_folder());
  require(usable_cpus(node) >= 1);
  std::ignore = cpu_quota("0::/\n", own_folder());
}

}  // namespace

// The files below, in that order, with | between them.
void proc_files(std::string_view input) {
  const Procfs procfs(own_folder() + "/proc");
  require_name_changes_nothing(procfs, input.substr(0, 64));
  for (const std::string& folder : cgroup_folders(input, "root"))
    require(folder.starts_with("root/sys/fs/cgroup"));
  write_own_file("proc/self/cgroup", "0::/\n");
  write_own_file("proc/7/task/7/stat", input.substr(0, input.find('|')));
  for (const char* file :
       {"proc/7/stat", "proc/7/status", "proc/7/smaps_rollup", "proc/7/cmdline",
        "proc/7/task/7/schedstat", "proc/7/task/7/children", "proc/stat", "proc/meminfo",
        "sys/fs/cgroup/cpu.max", "sys/fs/cgroup/cpuset.cpus.effective", "sys/fs/cgroup/cpu.stat",
        "sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory.current", "sys/fs/cgroup/memory.stat"})
    write_own_file(file, take_until(input, "|"));
  require_sane_process(procfs);
  require_sane_node();
}

}  // namespace tidemark::fuzz
