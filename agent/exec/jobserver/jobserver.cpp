#include "exec/jobserver/jobserver.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <functional>
#include <ranges>

#include "base/units.h"
#include "exec/jobserver/forecast.h"
#include "exec/jobserver/make_flags.h"
#include "exec/jobserver/token_pipes.h"
#include "measure/proc/node_counters.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

constexpr Seconds kSoonestLook{0.01};
constexpr Seconds kLatestLook{0.1};
constexpr double kMostTimeLooking = 0.02;
constexpr auto kBuildTools = std::to_array<std::string_view>({"make", "gmake", "ninja", "cargo"});

struct BuildTool {
  pid_t pid = 0;
  std::string name;
};

struct BuildSample {
  std::vector<JobSample> jobs;
  std::vector<BuildTool> tools;
};

struct BuildProcess {
  JobSample sum;  // Of the process and its descendants.
  std::size_t parent = 0;
  bool leads_to_tool = false;
  std::string tool;  // The process's name, if it is a build tool.
  bool has_own_program = false;
};

void read_process(const Procfs& procfs, BuildProcess& process) {
  const pid_t pid = process.sum.pid;
  const ProcessStat stat = procfs.stat(pid).value_or(ProcessStat());
  const bool named_as_tool = std::ranges::count(kBuildTools, stat.name) > 0;
  // A tool's fork has its name and its memory until the exec, for which the tool may be waiting.
  if (stat.forked_without_exec && named_as_tool) return;
  if (named_as_tool) process.tool = stat.name;
  process.leads_to_tool |= named_as_tool;
  process.has_own_program = true;
  const ProcessMemory memory = procfs.memory(pid).value_or(ProcessMemory());
  const Bytes held = memory.anon + memory.shmem + memory.swap + memory.hugetlb;
  const Bytes most = memory.rss_high_water - std::min(memory.rss_high_water, memory.file);
  process.sum = {pid, held, std::max(held, most), stat.own.cpu() + stat.waited_children.cpu()};
}

// A job is a child of a build tool or of the root, with its descendants, unless a tool is among
// them. The jobs of a tool for which `reuses_tokens` is true may be paused.
BuildSample sample_build(const Procfs& procfs, pid_t root,
                         const std::function<bool(const BuildTool&)>& reuses_tokens) {
  std::vector<BuildProcess> tree{{.sum = {root}, .leads_to_tool = true}};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : procfs.children(tree[next].sum.pid)) tree.push_back({{child}, next});
    read_process(procfs, tree[next]);
  }
  const auto descendants = std::span(tree).subspan(1);
  for (const BuildProcess& process : descendants | std::views::reverse) {
    BuildProcess& parent = tree[process.parent];
    parent.leads_to_tool |= process.leads_to_tool;
    parent.sum.memory += process.sum.memory;
    parent.sum.peak += process.sum.peak;
    parent.sum.cpu += process.sum.cpu;
  }
  BuildSample build;
  for (const BuildProcess& process : tree)
    if (!process.tool.empty()) build.tools.push_back({process.sum.pid, process.tool});
  for (const BuildProcess& process : descendants) {
    const BuildProcess& parent = tree[process.parent];
    if (process.leads_to_tool || !parent.leads_to_tool) continue;
    build.jobs.emplace_back(process.sum).may_be_paused =
        process.has_own_program && !parent.tool.empty() &&
        reuses_tokens({parent.sum.pid, parent.tool});
  }
  return build;
}

// The jobs of a build that are stopped for now. All are continued when it is destroyed.
class PausedJobs {
 public:
  PausedJobs() = default;
  PausedJobs(const PausedJobs&) = delete;
  PausedJobs& operator=(const PausedJobs&) = delete;
  ~PausedJobs() { pause_only({}); }

  // Stops `jobs` and their descendants, again if a shell continued them, and continues all others.
  void pause_only(std::span<const pid_t> jobs) {
    auto resumed = std::exchange(processes_, {});
    for (const pid_t job : jobs)
      for (const pid_t pid : Procfs().descendants(job)) {
        auto known = resumed.extract(pid);
        signal_pidfd(processes_[pid] = known ? std::move(known.mapped()) : open_pidfd(pid),
                     SIGSTOP);
      }
    for (const auto& [pid, process] : resumed) signal_pidfd(process, SIGCONT);
  }

  [[nodiscard]] bool empty() const { return processes_.empty(); }

 private:
  std::map<pid_t, Fd> processes_;  // With the pidfd of each.
};

class Jobserver final : public Companion {
 public:
  // Tokens are offered at once: ninja looks for them as it starts, and then only when a job ends.
  Jobserver(JobserverUse use, std::optional<Bytes> job_memory, Tree& tree, TokenPipes tokens,
            bool root_is_ninja, bool make_knows_fifo)
      : use_(std::move(use)),
        tree_(tree),
        tokens_(std::move(tokens)),
        forecast_(use_.budget_bytes, job_memory),
        root_is_ninja_(root_is_ninja),
        make_knows_fifo_(make_knows_fifo) {
    forecast_.observe(now(), {}, 1);
    offer({}, 0);
  }

  // Ninja starts its next job with the token that it has just handed back, so it is stopped until
  // we answer. Only our own child is stopped: a parent such as a shell or su may act on a stop.
  void started(pid_t root) override {
    root_ = root;
    if (root_is_ninja_) tokens_.stop_at_each_write(root);
  }

  void stopped(int signal) override {
    if (!root_is_ninja_ || signal != SIGSTOP) return;
    tokens_.collect();
    look();
    kill(root_, SIGCONT);
  }

  [[nodiscard]] Instant next_update() const override { return std::min(next_look_, next_glance_); }
  [[nodiscard]] std::vector<int> wake_fds() const override { return tokens_.wake_fds(); }

  void update() override {
    if (tokens_.collect() || now() >= next_look_) return look();
    if (now() < next_glance_) return;
    // Looks at a large tree are slow and rare. Its total is cheap, and shows when a look is urgent.
    next_glance_ = now() + kSoonestLook;
    if (tree_.memory_now() > memory_at_look_ + use_.budget_bytes / 32) look();
  }

  void ended(RunRecord& record) override {
    record.jobserver = use_;
    if (forecast_.largest_job() > 0) record.jobserver->largest_job_bytes = forecast_.largest_job();
    if (!record.resources) return;
    if (!cut_off_.empty())
      record.resources->notes.push_back(fmt::format(
          "a {} got no tokens, and {}: what started it closed the jobserver's descriptors; use "
          "make 4.4, close_fds=False in Python, or a + before the recipe",
          cut_off_,
          cut_off_ == "cargo" ? "chose its own number of jobs" : "ran one job at a time"));
    if (record.resources->max_memory_bytes <= use_.budget_bytes) return;
    std::string cause = "jobs grew more than was foreseen; give --job-memory";
    if (forecast_.largest_job() > use_.budget_bytes) cause = "one job alone needs more";
    if (use_.most_jobs == 1 && most_seen_ > 1)
      cause = "jobs ran without tokens; look for a -j in the build, or a ninja before 1.13";
    record.resources->notes.push_back(
        fmt::format("the budget of {} was overrun: {}", format_size(use_.budget_bytes), cause));
  }

 private:
  void offer(TokenCount tokens, Bytes memory) {
    const std::size_t free_slots = use_.slots - std::min(use_.slots, tokens.taken + 1);
    const std::size_t room = paused_.empty() ? forecast_.room_for_jobs(memory) : 0;
    tokens_.offer(tokens, std::min(free_slots, room));
    holding_back_ = (room == 0 && free_slots > 0) || !paused_.empty();
  }

  // Cargo keeps a token while it has work, and a client of the FIFO takes its own back at once.
  [[nodiscard]] bool reuses_tokens(const BuildTool& tool) const {
    if (tool.name == "ninja") return tool.pid != root_;
    return tool.name == "cargo" || make_knows_fifo_;
  }

  void check_descriptors(const BuildSample& build) {
    for (const BuildTool& tool : build.tools)
      if (cut_off_.empty() && !build.jobs.empty() && tool.name != "ninja" &&
          tokens_.lacks_descriptors(tool.pid))
        cut_off_ = tool.name;
  }

  void look() {
    const Instant began = now();
    const std::clock_t cpu_before = std::clock();
    if (holding_back_) use_.withheld_seconds += began - last_look_;
    const BuildSample build =
        sample_build(Procfs(), root_, std::bind_front(&Jobserver::reuses_tokens, this));
    const std::vector<JobSample>& jobs = build.jobs;
    const Bytes memory = tree_.memory_now();
    // Tokens are counted last, since a token that was taken meanwhile is a job that was not seen.
    const TokenCount tokens = tokens_.count();
    forecast_.observe(began, jobs, tokens.taken + 1);
    paused_.pause_only(forecast_.choose_jobs_to_pause(memory));
    offer(tokens, memory);
    check_descriptors(build);

    use_.most_jobs = std::max(use_.most_jobs, tokens.taken + 1);
    most_seen_ = std::max(most_seen_, jobs.size());
    last_look_ = began;
    memory_at_look_ = memory;
    const bool may_pause = jobs.size() > 1 && std::ranges::any_of(jobs, &JobSample::may_be_paused);
    next_glance_ = may_pause ? now() + kSoonestLook : Instant::max();
    const Seconds cost(static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC);
    next_look_ = now() + std::clamp(cost / kMostTimeLooking, kSoonestLook, kLatestLook);
  }

  JobserverUse use_;
  Tree& tree_;
  TokenPipes tokens_;
  MemoryForecast forecast_;
  PausedJobs paused_;
  bool root_is_ninja_;
  bool make_knows_fifo_;
  std::string cut_off_;  // The name of a tool that could not reach the tokens.
  pid_t root_ = 0;
  std::size_t most_seen_ = 0;
  bool holding_back_ = false;
  Instant last_look_ = now();
  Instant next_look_ = now();
  Instant next_glance_ = Instant::max();
  Bytes memory_at_look_ = 0;
};

Result<JobserverUse> terms_for(const JobserverOptions& options) {
  const NodeCounters node = read_node_counters("");
  if (!options.budget && (!node.memory.total || !node.memory.used))
    return fail("cannot tell how much memory is free; give --memory-budget");
  const Bytes total = node.memory.total.value_or(0);
  const Bytes free = total - std::min(total, node.memory.used.value_or(0));
  const auto with_room_to_spare = [](Bytes most) { return most / 10 * 9; };
  return JobserverUse{
      .slots = std::min(options.slots.value_or(usable_cpus(node)), JobserverOptions::kMostSlots),
      .budget_bytes = std::min(options.budget.value_or(with_room_to_spare(free)),
                               with_room_to_spare(options.allowance))};
}

}  // namespace

Result<std::unique_ptr<Companion>> open_jobserver(const JobserverOptions& options, Tree& tree,
                                                  const Command& command) {
  if (const auto obstacle = Procfs().obstacle()) return fail("{}", *obstacle);
  const JobserverUse terms = TRY(terms_for(options));
  TokenPipes tokens = TRY(TokenPipes::open(command.user));
  const JobserverAddress address{tokens.clients_reader(), tokens.clients_writer(), tokens.fifo(),
                                 options.make_knows_fifo};
  setenv("MAKEFLAGS", make_flags(environment("MAKEFLAGS"), terms.slots, address).c_str(), 1);
  setenv("CARGO_MAKEFLAGS", cargo_make_flags(address).c_str(), 1);
  // The arguments tell of ninja: a spawn returns before the kernel has renamed the process.
  return std::make_unique<Jobserver>(terms, options.job_memory, tree, std::move(tokens),
                                     is_ninja(command.arguments), options.make_knows_fifo);
}

}  // namespace tidemark
