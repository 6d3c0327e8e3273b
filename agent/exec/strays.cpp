#include "exec/strays.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/identity.h"
#include "base/text.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

// Names the boot and the pid namespace, outside which a pid means nothing.
const std::string& pid_realm() {
  static const std::string realm = [] {
    struct stat space{};
    stat("/proc/self/ns/pid", &space);
    return fmt::format("{}/{}", trim(boot_id()), space.st_ino);
  }();
  return realm;
}

// The present time, in the unit in which /proc gives a process's start.
Count ticks_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  const Count rate = sysconf(_SC_CLK_TCK);
  return time.tv_sec * rate + time.tv_nsec * rate / std::nano::den;
}

}  // namespace

// The pid is the root's now, so any later holder of it will have started later. That saves reading
// /proc for each task.
std::string stray_handle(pid_t root) {
  return fmt::format("local {} {} {}", pid_realm(), root, ticks_since_boot());
}

Fd kill_stray(std::string_view handle) {
  const auto words = split(handle);
  if (words.size() != 4 || words[0] != "local" || words[1] != pid_realm()) return {};
  const pid_t root = to_number<pid_t>(words[2]).value_or(0);
  const Procfs procfs;
  const auto found = root > 1 ? procfs.stat(root) : std::nullopt;
  if (!found || found->start_ticks > to_number<Count>(words[3]).value_or(0)) return {};
  Fd process = found->zombie() ? Fd() : open_pidfd(root);
  for (const pid_t member : procfs.descendants(root)) kill(member, SIGKILL);
  kill(-root, SIGKILL);
  return process;
}

}  // namespace tidemark
