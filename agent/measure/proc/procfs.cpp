#include "measure/proc/procfs.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/redactor.h"
#include "base/text.h"
#include "base/units.h"
#include "measure/tree/source.h"
#include "tidemark/bpf_records.h"

namespace tidemark {
namespace {

// The fields of /proc/PID/stat, as proc(5) numbers them.
enum StatField : std::uint8_t {
  kState = 3,
  kParent = 4,
  kFlags = 9,
  kMinorFaults = 10,
  kChildMinorFaults = 11,
  kMajorFaults = 12,
  kChildMajorFaults = 13,
  kUserTicks = 14,
  kSystemTicks = 15,
  kChildUserTicks = 16,
  kChildSystemTicks = 17,
  kThreads = 20,
  kStartTicks = 22,
};

constexpr Count kForkedWithoutExec = 0x40;
constexpr Count kKernelThread = 0x200000;

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  user += other.user;
  system += other.system;
  minor_faults += other.minor_faults;
  major_faults += other.major_faults;
  return *this;
}

Usage& Usage::operator-=(const Usage& other) {
  user -= std::min(user, other.user);
  system -= std::min(system, other.system);
  minor_faults -= std::min(minor_faults, other.minor_faults);
  major_faults -= std::min(major_faults, other.major_faults);
  return *this;
}

std::string Procfs::read(pid_t pid, std::string_view file) const {
  return read_file(fmt::format("{}/{}/{}", root_, pid, file)).value_or("");
}

std::string Procfs::read_of_live_thread(pid_t pid, std::string_view file,
                                        std::string_view expected_key) const {
  if (auto text = read(pid, file); size_field(text, expected_key)) return text;
  for (const std::string& tid : list_folder(fmt::format("{}/{}/task", root_, pid)))
    if (auto text = read(pid, fmt::format("task/{}/{}", tid, file)); size_field(text, expected_key))
      return text;
  return {};
}

std::vector<ThreadStat> Procfs::threads(pid_t pid) const {
  std::vector<ThreadStat> threads;
  for (const pid_t tid : parse_pids(join(list_folder(fmt::format("{}/{}/task", root_, pid))))) {
    const std::string scheduled = read(pid, fmt::format("task/{}/schedstat", tid));
    auto stat = read_stat(pid, fmt::format("task/{}/stat", tid));
    if (!stat) continue;
    ThreadStat& thread = threads.emplace_back(
        ThreadStat{tid, std::move(stat->name), stat->start_ticks, {.run = stat->own.cpu()}});
    // Run time, wait and time slices. All are 0 where the kernel does not count them.
    if (const auto fields = split(scheduled); fields.size() == 3 && fields[2] != "0") {
      thread.used.run = std::chrono::nanoseconds(to_number(fields[0]).value_or(0));
      thread.used.wait = std::chrono::nanoseconds(to_number(fields[1]).value_or(0));
      thread.counts_waits = true;
    }
    thread.used.system = system_part(thread.used.run, stat->own.user, stat->own.system);
  }
  return threads;
}

std::optional<ProcessStat> Procfs::read_stat(pid_t pid, std::string_view file) const {
  const std::string text = read(pid, file);
  // The name may hold anything, brackets and line ends too.
  const auto open = text.find('(');
  const auto close = text.rfind(')');
  if (close == std::string::npos || open > close) return std::nullopt;
  const auto fields = split(std::string_view(text).substr(close + 1));
  if (fields.size() <= kStartTicks - kState) return std::nullopt;

  const auto number = [&](StatField field) {
    return to_number<Count>(fields[field - kState]).value_or(0);
  };
  const auto time = [&](StatField field) {
    return Seconds(number(field)) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  return ProcessStat{
      .name = text.substr(open + 1, close - open - 1),
      .parent = static_cast<pid_t>(number(kParent)),
      .start_ticks = number(kStartTicks),
      .threads = static_cast<unsigned>(number(kThreads)),
      .leader_exited = fields[0] == "Z" || fields[0] == "X",
      .forked_without_exec = (number(kFlags) & kForkedWithoutExec) != 0,
      .kernel_thread = (number(kFlags) & kKernelThread) != 0,
      .own = {time(kUserTicks), time(kSystemTicks), number(kMinorFaults), number(kMajorFaults)},
      .waited_children = {time(kChildUserTicks), time(kChildSystemTicks), number(kChildMinorFaults),
                          number(kChildMajorFaults)}};
}

std::optional<ProcessMemory> Procfs::memory(pid_t pid) const {
  const std::string text = read_of_live_thread(pid, "status", "RssAnon");
  if (text.empty()) return std::nullopt;
  const auto size = [&](std::string_view key) { return size_field(text, key).value_or(0); };
  return ProcessMemory{.anon = size("RssAnon"),
                       .file = size("RssFile"),
                       .shmem = size("RssShmem"),
                       .swap = size("VmSwap"),
                       .hugetlb = size("HugetlbPages"),
                       .page_tables = size("VmPTE"),
                       .rss_high_water = size("VmHWM")};
}

std::optional<MemoryShares> Procfs::shares(pid_t pid) const {
  const std::string text = read_of_live_thread(pid, "smaps_rollup", "Pss");
  const auto whole = size_field(text, "Pss");
  if (!whole) return std::nullopt;
  const auto size = [&](std::string_view key) { return size_field(text, key).value_or(0); };
  // Before 5.3 the share is not split by kind.
  const Bytes anon = size_field(text, "Pss_Anon").value_or(std::min(*whole, size("Anonymous")));
  return MemoryShares{anon + size("SwapPss"),
                      size_field(text, "Pss_Shmem").value_or(*whole - anon)};
}

std::string Procfs::command(pid_t pid) const { return kept_arguments(read(pid, "cmdline")); }

std::vector<pid_t> Procfs::children(pid_t pid) const {
  std::string all;
  for (const std::string& tid : list_folder(fmt::format("{}/{}/task", root_, pid)))
    all += read(pid, fmt::format("task/{}/children", tid)) + ' ';
  return parse_pids(all);
}

std::vector<pid_t> Procfs::descendants(pid_t root) const {
  std::vector<pid_t> found{root};
  for (std::size_t next = 0; next < found.size(); ++next)
    std::ranges::copy(children(found[next]), std::back_inserter(found));
  return found;
}

std::optional<std::string> Procfs::obstacle() const {
  const auto self = read_file(root_ + "/self/stat");
  if (!self) return "/proc is not mounted; mount it";
  if (!self->starts_with(fmt::format("{} ", getpid())))
    return "/proc is that of another pid namespace; mount this one's";
  if (!read_file(root_ + "/thread-self/children"))
    return "/proc lists no children; use a kernel with CONFIG_PROC_CHILDREN";
  return std::nullopt;
}

std::optional<Bytes> size_field(std::string_view text, std::string_view key) {
  const std::string label = fmt::format("\n{}:", key);
  const auto at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const auto rest = text.substr(at + label.size());
  const auto words = split(rest.substr(0, rest.find('\n')));
  const auto kib = words.empty() ? std::nullopt : to_number<Bytes>(words[0]);
  return kib ? std::optional(*kib * kKiB) : std::nullopt;
}

std::vector<pid_t> parse_pids(std::string_view text) {
  std::vector<pid_t> pids;
  for (const auto word : split(text))
    if (const auto pid = to_number<pid_t>(word); pid > 0) pids.push_back(*pid);
  return pids;
}

std::string kept_arguments(std::string_view arguments) {
  // The hooks pass on no more than TM_COMMAND_BYTES, so a text that long may have been cut.
  if (arguments.size() >= TM_COMMAND_BYTES) return cut_at_word(arguments, TM_COMMAND_BYTES - 1);
  return std::string(arguments.substr(0, arguments.find_last_not_of('\0') + 1));
}

Bytes page_size() { return sysconf(_SC_PAGESIZE); }

bool host_has_huge_pages() {
  const std::string pools = "/sys/kernel/mm/hugepages/";
  for (const std::string& pool : list_folder(pools))
    for (const auto* setting : {"/nr_hugepages", "/nr_overcommit_hugepages"})
      if (read_file(pools + pool + setting).value_or("0\n") != "0\n") return true;
  return false;
}

}  // namespace tidemark
