#include "measure/proc/proc_source.h"

#include <linux/kcmp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "measure/proc/census.h"
#include "measure/tree/cron_lookout.h"

namespace tidemark {
namespace {

constexpr Seconds kFirstPause{0.005};
constexpr Seconds kLongestPauseUnderLimit{0.05};
constexpr double kMostTimeSampling = 0.05;  // Beyond what the series asks for.

void raise(Bytes& peak, Bytes value) { peak = std::max(peak, value); }
void raise(std::optional<Bytes>& peak, Bytes value) { raise(*peak, value); }

class ProcTree final : public Tree {
 public:
  ProcTree(const TreeOptions& options, std::string reason)
      : limit_(options.memory_limit),
        mark_(options.mark),
        log_(options.kept_processes),
        resources_{{.source = "proc",
                    .inexact_reasons = {std::move(reason)},
                    .max_memory_bytes = 0,
                    .max_memory_shared_bytes = 0,
                    .max_rss_bytes = 0,
                    .max_process_rss_bytes = 0,
                    .max_mapped_bytes = 0,
                    .max_page_table_bytes = 0}} {}

  void expect_root() override {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const auto children = procfs_.children(getpid());
    strangers_ = {children.begin(), children.end()};
    started_ = now();
  }

  void spawned(pid_t root) override {
    spawned_ = true;
    root_ = root;
    strangers_.erase(root);
    census_.add(root, {}, false);
    next_sample_ = now() + kFirstPause;
  }

  void adopt(std::span<const pid_t> pids) override {
    if (census_.seen() == 0) {
      started_ = now();
      resources_.inexact_reasons.emplace_back(kAdoptedReason);
    } else {
      census_.refresh(elapsed());  // Members' new children are no newcomers: all they used counts.
    }
    for (const pid_t pid : pids) {
      if (census_.has(pid)) continue;
      census_.add(pid, elapsed(), true);
      threads_.adopt(pid, elapsed());
    }
  }

  void reaped(pid_t pid, int wait_status, const rusage& usage) override;

  void update() override {
    fresh_ = false;
    if (now() >= next_sample_) sample();
  }
  int wake_fd() override { return -1; }
  [[nodiscard]] Instant next_update() const override { return next_sample_; }

  bool empty() override { return members().empty(); }
  [[nodiscard]] bool over_memory_limit() const override { return over_limit_; }

  std::vector<pid_t> members() override {
    take_census();
    std::vector<pid_t> pids;
    for (const auto& member : census_.members())
      if (!member.stat.zombie()) pids.push_back(member.space.pid);
    return pids;
  }

  Seconds cpu_time() override {
    if (!fresh_) take_census();
    return census_.total().cpu();
  }

  Bytes memory_now() override {
    if (now() >= next_look_) sample();
    return memory_now_;
  }

  Peaks close_bucket() override {
    if (!fresh_) sample();
    return std::exchange(bucket_, {});
  }

  TreeUsage finish() override;
  TreeUsage peek() override;

 private:
  [[nodiscard]] Seconds elapsed() const { return now() - started_; }
  bool is_our_orphan(pid_t child);
  void take_census();
  void sample();
  bool read_space(Census::Member& member);
  void note_spike(Bytes rss, Bytes mapped, ProcessLog::Process* process);
  bool note_peaks(Peaks peaks);

  Procfs procfs_;
  std::optional<Bytes> limit_;
  std::string mark_;
  ProcessLog log_;
  Census census_{procfs_, log_};
  ThreadCensus threads_{procfs_};
  MemoryEstimator estimator_{procfs_};
  TreeUsage resources_;
  std::set<pid_t> strangers_;  // Our children from before the root.
  rusage reaped_{};
  Peaks bucket_;
  Bytes most_mapped_ = 0;  // By any process, of files and shared memory.
  Instant started_ = now();
  Instant next_sample_ = started_;
  Instant next_look_ = started_;  // The soonest that memory_now() may sample.
  Bytes memory_now_ = 0;
  pid_t root_ = 0;
  bool spawned_ = false;
  bool fresh_ = false;  // Whether there has been a sample since the last wait.
  bool over_limit_ = false;
};

bool ProcTree::is_our_orphan(pid_t child) {
  if (strangers_.contains(child) || census_.has(child)) return false;
  if (mark_.empty() || getpgid(child) == root_) return true;
  // The environment reads as empty during an exec, so an empty one is read again next time.
  const std::string variables = procfs_.variables(child);
  if (std::ranges::count(split(variables, {"\0", 1}), mark_) > 0) return true;
  if (!variables.empty()) strangers_.insert(child);
  return false;
}

void ProcTree::take_census() {
  if (spawned_)  // Orphans come to us.
    for (const pid_t child : procfs_.children(getpid()))
      if (is_our_orphan(child)) census_.add(child, elapsed(), false);
  census_.refresh(elapsed());
}

// Says whether the member has an address space of its own: a vfork child is in its parent's.
bool ProcTree::read_space(Census::Member& member) {
  SampledSpace& space = member.space;
  space.forked = member.stat.forked_without_exec;
  const auto* parent = space.forked ? census_.find(member.stat.parent) : nullptr;
  const long differs =
      parent != nullptr ? syscall(SYS_kcmp, space.pid, parent->space.pid, KCMP_VM, 0, 0) : 1;
  space.memory = procfs_.memory(space.pid).value_or(ProcessMemory{});
  if (parent == nullptr) return true;
  space.parent_size = parent->space.size();
  // Containers often forbid kcmp. A real fork's figures are hardly ever all its parent's.
  return differs < 0 ? space.memory != parent->space.memory : differs != 0;
}

// Says whether `peaks` holds a new peak of memory.
bool ProcTree::note_peaks(Peaks peaks) {
  bucket_.raise_to(peaks);
  if (peaks.rss > resources_.max_rss_bytes) {
    resources_.max_rss_bytes = peaks.rss;
    resources_.max_rss_at_seconds = elapsed();
    resources_.max_rss_anon_bytes.reset();
    resources_.max_rss_file_bytes.reset();
    resources_.max_rss_shmem_bytes.reset();
  }
  if (peaks.memory <= resources_.max_memory_bytes) return false;
  resources_.max_memory_bytes = peaks.memory;
  resources_.max_memory_at_seconds = elapsed();
  resources_.max_memory_shared_bytes = 0;
  return true;
}

// A process's high-water mark shows a spike that fell between samples, though not of what kind.
void ProcTree::note_spike(Bytes rss, Bytes mapped, ProcessLog::Process* process) {
  const Bytes memory = rss - std::min(rss, mapped);
  raise(resources_.max_process_rss_bytes, rss);
  if (note_peaks({rss, memory}) && process != nullptr) process->share = {memory, memory};
}

void ProcTree::sample() {
  const Instant began = now();
  take_census();
  threads_.sample(census_, elapsed());
  std::vector<SampledSpace*> spaces;
  for (auto& member : census_.members())
    if (read_space(member)) spaces.push_back(&member.space);
  const MemoryEstimate memory = estimator_.estimate(spaces, elapsed());
  memory_now_ = memory.total;
  over_limit_ |= limit_ && memory.certain > *limit_;

  ProcessMemory sum;
  for (const SampledSpace* space : spaces) {
    sum.anon += space->memory.anon;
    sum.file += space->memory.file;
    sum.shmem += space->memory.shmem;
    sum.page_tables += space->memory.page_tables;
  }
  const bool memory_peak = note_peaks({sum.rss(), memory.total});
  if (memory_peak) resources_.max_memory_shared_bytes = memory.shared;
  if (sum.rss() == resources_.max_rss_bytes) {
    resources_.max_rss_anon_bytes = sum.anon;
    resources_.max_rss_file_bytes = sum.file;
    resources_.max_rss_shmem_bytes = sum.shmem;
  }
  raise(resources_.max_page_table_bytes, sum.page_tables);

  for (const SampledSpace* space : spaces) {
    auto* member = census_.find(space->pid);
    auto* process = log_.find(space->pid);
    const bool spiked = space->memory.rss_high_water > member->high_water_before;
    const Bytes most_rss = spiked ? space->memory.rss_high_water : space->memory.rss();
    member->high_water_before = space->memory.rss_high_water;
    raise(member->most_mapped, space->memory.file + space->memory.shmem);
    raise(most_mapped_, member->most_mapped);
    raise(resources_.max_mapped_bytes, space->memory.file);
    process->rss = space->memory.rss();
    raise(process->record.max_rss_bytes, most_rss);
    raise(process->record.max_memory_bytes, space->held);
    if (memory_peak) process->share = {memory.total, space->held};
    note_spike(most_rss, member->most_mapped, process);
  }

  // Samples come quickly at first, so that short runs are seen, and then ever more rarely.
  Seconds pause = std::max(kFirstPause, elapsed() / 2);
  if (limit_) pause = std::min(pause, kLongestPauseUnderLimit);
  next_look_ = now() + (now() - began) / kMostTimeSampling;
  next_sample_ = std::max<Instant>(now() + pause, next_look_);
  fresh_ = true;
}

void ProcTree::reaped(pid_t pid, int wait_status, const rusage& usage) {
  if (strangers_.erase(pid) > 0) return;
  if (!mark_.empty() && pid != root_ && !census_.has(pid)) return;
  census_.reaped(pid, {to_seconds(usage.ru_utime), to_seconds(usage.ru_stime),
                       static_cast<Count>(usage.ru_minflt), static_cast<Count>(usage.ru_majflt)});
  if (auto* process = log_.find(pid)) note_wait_status(process->record, wait_status);
  reaped_.ru_nvcsw += usage.ru_nvcsw;
  reaped_.ru_nivcsw += usage.ru_nivcsw;
  reaped_.ru_inblock += usage.ru_inblock;
  reaped_.ru_oublock += usage.ru_oublock;
  // A child inherits our own high-water mark, so only a larger one is its own.
  const Bytes largest = usage.ru_maxrss * kKiB;
  if (largest > procfs_.memory(getpid()).value_or(ProcessMemory{}).rss_high_water)
    note_spike(largest, most_mapped_, nullptr);
  fresh_ = false;
}

TreeUsage ProcTree::peek() {
  sample();
  TreeUsage resources = resources_;
  resources.thread_reading = threads_.read(census_.total());
  ProcessLog(log_).finish_with_running(*resources.max_memory_bytes, resources);
  return resources;
}

TreeUsage ProcTree::finish() {
  if (!fresh_) sample();
  resources_.survivors = members().size();
  const Usage usage = census_.total();
  resources_.cpu_user_seconds = usage.user;
  resources_.cpu_system_seconds = usage.system;
  resources_.minor_faults = usage.minor_faults;
  resources_.major_faults = usage.major_faults;
  resources_.processes = census_.seen();
  resources_.thread_reading = threads_.read(usage);
  if (spawned_ && resources_.survivors == 0) {  // Only wait4 tells these.
    const Bytes block = 512;
    resources_.voluntary_switches = reaped_.ru_nvcsw;
    resources_.involuntary_switches = reaped_.ru_nivcsw;
    resources_.storage_read_bytes = reaped_.ru_inblock * block;
    resources_.storage_written_bytes = reaped_.ru_oublock * block;
  }
  log_.finish(*resources_.max_memory_bytes, resources_);
  return std::move(resources_);
}

class ProcSource final : public Source {
 public:
  explicit ProcSource(std::string reason) : reason_(std::move(reason)) {}

  Result<std::unique_ptr<CronLookout>> watch_cron() override {
    return fail("only eBPF can see what cron starts");
  }

  Result<std::unique_ptr<Tree>> open_tree(const TreeOptions& options) override {
    return open_proc_tree(options, reason_);
  }

 private:
  std::string reason_;
};

}  // namespace

std::unique_ptr<Tree> open_proc_tree(const TreeOptions& options, std::string reason) {
  return std::make_unique<ProcTree>(options, std::move(reason));
}

Result<std::unique_ptr<Source>> open_proc_source(std::string reason) {
  if (const auto obstacle = Procfs().obstacle()) return fail("{}", *obstacle);
  return std::make_unique<ProcSource>(std::move(reason));
}

}  // namespace tidemark
