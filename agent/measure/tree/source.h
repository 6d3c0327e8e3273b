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
#include "tidemark/types.h"

namespace tidemark {

struct TreeOptions {
  std::optional<Bytes> memory_limit;
  std::size_t kept_processes = 100;  // How many to list one by one.
  // For a tree that another process roots: the thread that will spawn, and its user. Unless that
  // is root, detail and signals stop at an exec that gains credentials, and a quota applies.
  std::optional<pid_t> spawner;
  uid_t owner = 0;
  // For one of several trees of this process, whose root leads a process group: "NAME=value" in the
  // root's environment and in no other's. Sampling tells whose an orphan is by either of the two.
  std::string mark;
  bool wakes_when_empty = true;  // It costs an interrupt, which tells on tasks of a millisecond.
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
  // To be told of every child that this process waits for.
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

  // Once the root has ended: false while finish() would wait for a daemon that is not answering.
  // For a caller that has other trees to look after, and so asks again later.
  virtual bool can_finish() { return true; }
  // The Meter adds the series, the suggestion and the verdict.
  virtual TreeUsage finish() = 0;
  // The same as things stand, with more of the running processes listed. The tree goes on.
  virtual TreeUsage peek() = 0;

  // Only the eBPF source has anything to lend. The descriptors stay its own.
  [[nodiscard]] virtual Loan lend() const { return {}; }
};

class CronLookout;

// It must outlive its trees.
class Source {
 public:
  virtual ~Source() = default;
  virtual Result<std::unique_ptr<Tree>> open_tree(const TreeOptions& options) = 0;
  // If no tree is open, stops whatever costs the host anything, until the next is opened.
  virtual void rest() {}
  // One at a time, and only from the eBPF source with SourceOptions::cron.
  virtual Result<std::unique_ptr<CronLookout>> watch_cron() = 0;
};

enum class SourceChoice : std::uint8_t { automatic, ebpf, proc };

struct SourceOptions {
  SourceChoice choice = SourceChoice::automatic;
  unsigned trees = 1;          // The most that will be open at once.
  bool adopting = false;       // Whether Tree::adopt will be called.
  bool cron = false;           // Whether Source::watch_cron may be.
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
