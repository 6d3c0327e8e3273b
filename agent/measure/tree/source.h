// The interface behind which eBPF and /proc measure process trees.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "model/usage.h"

namespace tidemark {

struct TreeOptions {
  std::optional<Bytes> memory_limit;
  std::size_t kept_processes = 100;  // How many to list one by one.
  // When another process spawns the root: the thread that will do so, and its user. For any user
  // but root, detail and signals stop at an exec that gains credentials, and a quota applies.
  std::optional<pid_t> spawner;
  uid_t owner = 0;
  // A "NAME=value" that only this root's environment has, when this process samples several trees.
  // An orphan belongs to the tree if it has the mark, or is in the process group of the root.
  std::string mark;
  bool wakes_when_empty = true;  // A wake costs an interrupt, which slows millisecond tasks.
};

// Descriptors and numbers, by name, with which another process can go on measuring a tree.
struct Loan {
  std::map<std::string, int> descriptors;
  std::map<std::string, Count> numbers;
};

// One process tree. Once it is open, nothing here fails: trouble becomes a reason in the result.
class Tree {
 public:
  virtual ~Tree() = default;

  // The calling thread's next child process becomes the root. Call spawned() when it has.
  virtual void expect_root() = 0;
  virtual void spawned(pid_t root) = 0;
  // Adds running processes, from now on. Members among them are passed over.
  virtual void adopt(std::span<const pid_t> pids) = 0;
  // Call this for every child that this process has waited for, whether in the tree or not.
  virtual void reaped(pid_t pid, int wait_status, const rusage& usage) = 0;

  // Takes in what has happened. Call it after every wait, before the queries below.
  virtual void update() = 0;
  // The next update is due when this descriptor (or -1) is readable, or at this time.
  [[nodiscard]] virtual int wake_fd() = 0;
  [[nodiscard]] virtual Instant next_update() const = 0;

  [[nodiscard]] virtual bool empty() = 0;
  // Only memory that is certain counts, so that a healthy job is never ended.
  [[nodiscard]] virtual bool over_memory_limit() const = 0;
  // The processes that hold their pid at some moment during this call.
  virtual std::vector<pid_t> members() = 0;
  virtual Seconds cpu_time() = 0;
  // Cheap enough to ask many times a second. While it is asked, a sampled tree is sampled often.
  virtual Bytes memory_now() = 0;
  // The peaks since the previous call.
  virtual Peaks close_bucket() = 0;

  // Is false while finish() would wait for a daemon that is not answering. A caller that has other
  // trees to look after polls this once the root has ended.
  virtual bool can_finish() { return true; }
  // The Meter adds the series, the suggestion and the verdict.
  virtual TreeUsage finish() = 0;
  // Gives the usage so far, with more of the running processes listed. The tree goes on.
  virtual TreeUsage peek() = 0;

  // Only the eBPF source has anything to lend. The descriptors stay its own.
  [[nodiscard]] virtual Loan lend() const { return {}; }
};

class CronLookout;

// A way to measure trees: eBPF or /proc. A source must outlive the trees that it opens.
class Source {
 public:
  virtual ~Source() = default;
  virtual Result<std::unique_ptr<Tree>> open_tree(const TreeOptions& options) = 0;
  // If no tree is open, stops whatever costs the host anything, until the next is opened.
  virtual void rest() {}
  // Needs the eBPF source, opened with SourceOptions::cron. Keep only one lookout at a time.
  virtual Result<std::unique_ptr<CronLookout>> watch_cron() = 0;
};

enum class SourceChoice : std::uint8_t { automatic, ebpf, proc };

struct SourceOptions {
  SourceChoice choice = SourceChoice::automatic;
  unsigned trees = 1;          // The most that will be open at once.
  bool adopting = false;       // Whether Tree::adopt will be called.
  bool cron = false;           // Whether Source::watch_cron may be called.
  std::string daemon_refusal;  // Why a daemon that was asked first does not measure.
};

// The kernel counts run time exactly, but tells user from system time only at its ticks.
inline Seconds system_part(Seconds run_time, Seconds ticked_user, Seconds ticked_system) {
  return ticked_system > Seconds::zero()
             ? run_time * (ticked_system / (ticked_user + ticked_system))
             : Seconds::zero();
}

// The reason that both sources give for a tree with adopted members.
inline constexpr const char* kAdoptedReason =
    "attached while running, so earlier peaks are unseen and pages shared before then are "
    "estimated; start the job under 'agent run' for exact memory";

}  // namespace tidemark
