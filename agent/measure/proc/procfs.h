// What /proc says about a process. Any of it can vanish between two reads, so all is optional.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/usage.h"

namespace tidemark {

// What both /proc/PID/stat and wait4 count.
struct Usage {
  Seconds user{};
  Seconds system{};
  Count minor_faults = 0;
  Count major_faults = 0;

  [[nodiscard]] Seconds cpu() const { return user + system; }
  Usage& operator+=(const Usage& other);
  Usage& operator-=(const Usage& other);  // Stops at zero.
};

struct ProcessStat {
  std::string name;
  pid_t parent = 0;
  Count start_ticks = 0;  // With the pid, this tells a process from any other.
  unsigned threads = 0;
  bool leader_exited = false;
  bool forked_without_exec = false;
  bool kernel_thread = false;
  Usage own;
  Usage waited_children;

  [[nodiscard]] bool zombie() const { return leader_exited && threads <= 1; }
};

struct ThreadStat {
  pid_t tid = 0;
  std::string name;
  Count start_ticks = 0;
  CpuTimes used;
  bool counts_waits = false;
};

struct ProcessMemory {
  Bytes anon = 0;
  Bytes file = 0;
  Bytes shmem = 0;
  Bytes swap = 0;
  Bytes hugetlb = 0;
  Bytes page_tables = 0;
  Bytes rss_high_water = 0;

  [[nodiscard]] Bytes rss() const { return anon + file + shmem; }
  bool operator==(const ProcessMemory&) const = default;
};

// Each page divided by the number of processes that map it.
struct MemoryShares {
  Bytes anon = 0;  // Swapped or not.
  Bytes shmem = 0;
};

class Procfs {
 public:
  explicit Procfs(std::string root = "/proc") : root_(std::move(root)) {}

  [[nodiscard]] std::optional<ProcessStat> stat(pid_t pid) const { return read_stat(pid, "stat"); }
  [[nodiscard]] std::vector<ThreadStat> threads(pid_t pid) const;
  [[nodiscard]] std::optional<ProcessMemory> memory(pid_t pid) const;
  // Walks the process's page tables, which stalls a large one.
  [[nodiscard]] std::optional<MemoryShares> shares(pid_t pid) const;
  // The arguments, as kept_arguments() gives them.
  [[nodiscard]] std::string command(pid_t pid) const;
  // The environment that the process started with. NUL ends each entry.
  [[nodiscard]] std::string variables(pid_t pid) const { return read(pid, "environ"); }
  [[nodiscard]] std::vector<pid_t> children(pid_t pid) const;
  // `root` first, and each parent before its children.
  [[nodiscard]] std::vector<pid_t> descendants(pid_t root) const;

  // Why this /proc cannot be sampled, if so: it must number processes as we do, and list children.
  [[nodiscard]] std::optional<std::string> obstacle() const;

 private:
  [[nodiscard]] std::string read(pid_t pid, std::string_view file) const;
  [[nodiscard]] std::optional<ProcessStat> read_stat(pid_t pid, std::string_view file) const;
  // Once the leader has exited, only another thread's file has the process's memory.
  [[nodiscard]] std::string read_of_live_thread(pid_t pid, std::string_view file,
                                                std::string_view expected_key) const;

  std::string root_;
};

// The value of a "Key:   123 kB" line, in bytes.
std::optional<Bytes> size_field(std::string_view text, std::string_view key);
std::vector<pid_t> parse_pids(std::string_view text);
// What a record keeps of a process's arguments. NULs separate them until they are redacted.
std::string kept_arguments(std::string_view arguments);

Bytes page_size();
bool host_has_huge_pages();

}  // namespace tidemark
