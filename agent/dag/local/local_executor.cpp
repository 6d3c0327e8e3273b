#include "dag/local/local_executor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "dag/local/lanes.h"
#include "dag/local/task_output.h"
#include "exec/spawn.h"
#include "exec/strays.h"
#include "exec/supervised.h"
#include "measure/meter.h"
#include "measure/proc/proc_source.h"
#include "measure/proc/procfs.h"
#include "measure/remote/remote_tree.h"

namespace tidemark {
namespace {

// No task is supervised while we wait for the daemon, so a slow daemon is left alone for a time.
constexpr Seconds kSlowDaemon{0.5};
constexpr Seconds kPauseAfterSlowDaemon{30};

constexpr Amount kFewestAtOnce = 180;  // For tasks that take no CPU. They fit in 1,024 descriptors.
constexpr Amount kMostAtOnce = 2048;
constexpr Count kDescriptorsATask = 5;
constexpr Count kOtherDescriptors = 120;
constexpr std::size_t kMostLanes = 16;
constexpr Seconds kLongestRound{0.01};

// A LocalTask must not move, since `run` points to `meter`.
struct LocalTask {
  LocalTask(const TaskConfig& task, Meter its_meter, TaskOutput::Streams& streams)
      : config(task),
        meter(std::move(its_meter)),
        output(streams),
        run(task.command, {.limits = {.timeout = task.options->execution_timeout,
                                      .kill_after = task.options->kill_timeout},
                           .meter = &meter}) {}

  const TaskConfig& config;
  Meter meter;
  TaskOutput::Streams& output;
  Supervised run;
  std::optional<Instant> done_at;  // The task is kept beyond this until its tree can finish.

  // 0 before the root has been spawned, and once it has been reaped.
  [[nodiscard]] pid_t live_root() const { return run.root_has_ended() ? 0 : run.root(); }
};

struct Reaped {
  pid_t pid;
  int status;
  rusage usage;
};

// A task that is not monitored is followed all the same, or it could not be ended whole.
SeriesOptions series_for(const Monitoring& monitoring) {
  return monitoring.enabled ? SeriesOptions{monitoring.interval, monitoring.history}
                            : SeriesOptions{Seconds(3600), 0};
}

class LocalExecutor final : public TaskExecutor {
 public:
  LocalExecutor(LocalOptions options, std::size_t most, TaskTrees trees, TaskOutput output,
                Fd nothing)
      : options_(std::move(options)),
        most_at_once_(most),
        trees_(std::move(trees)),
        output_(std::move(output)),
        nothing_(std::move(nothing)),
        strangers_(Procfs().descendants(getpid())) {}

  [[nodiscard]] std::size_t most_at_once() const override { return most_at_once_; }

  void start(Launch launch, TaskEvents& events) override {
    if (const auto begun = begin(launch, events); !begun)
      events.ended(launch.task, unstarted_record(*launch.config, begun.error()));
  }

  void cancel(TaskIndex task, bool at_once) override {
    reap();
    tasks_.at(task).run.cancel(at_once);
  }

  void end_stray(std::string_view handle) override {
    if (const Fd stray = kill_stray(handle)) wait_readable({stray.get()}, now() + Seconds(5));
  }

  void add_wake_fds(std::vector<int>& fds) override {
    fds.push_back(output_.wake_fd());
    for (const auto& [index, task] : tasks_)
      if (const int fd = task.run.wake_fd(); fd != fds.back()) fds.push_back(fd);
  }

  [[nodiscard]] Instant next_update() const override {
    Instant next = Instant::max();
    for (const auto& [index, task] : tasks_)
      next = std::min<Instant>(next, task.done_at ? now() + kLongestRound : task.run.next_update());
    return next;
  }

  void update(TaskEvents& events) override {
    reap();
    output_.update(events);
    const Instant time = now();
    for (auto entry = tasks_.begin(); entry != tasks_.end();) {
      const auto current = entry++;
      LocalTask& task = current->second;
      if (task.run.root() == 0) continue;
      const bool can_finish = task.run.root_has_ended() && task.meter.tree().can_finish();
      if (can_finish || !task.run.done()) task.run.update(time);
      task.done_at = task.run.done() ? std::optional(task.done_at.value_or(time)) : std::nullopt;
      if (!task.done_at || !can_finish) continue;
      finish(current->first, task, events);
      tasks_.erase(current);
    }
    was_stopped_ = false;
  }

  void note_was_stopped() override { was_stopped_ = true; }
  void hold_output(bool held) override { output_.hold(held); }
  void pass_on_lines(TaskIndex task, TaskEvents& events) override {
    TaskOutput::pass_on_lines(tasks_.at(task).output, events);
  }
  void pass_on_all(TaskIndex task, TaskEvents& events) override {
    TaskOutput::pass_on(tasks_.at(task).output, events);
  }

  Bytes memory_in_use(TaskIndex task) override { return tasks_.at(task).meter.tree().memory_now(); }

  // A single thread would be blocked until each child reaches exec, while a slot that comes free
  // stands idle. With a lane for each slot, a task's end wakes a thread on the CPU that the task
  // has just left, and that thread starts the next task there.
  void sprint(const std::function<bool()>& step) override {
    const auto lanes = static_cast<std::size_t>(options_.cpu_slots);
    if (lanes < 2 || lanes > kMostLanes || tasks_.size() > lanes || !trees_.has_own_hooks()) return;
    // This thread is one more, and sees to the output and the clock.
    lanes_.run(lanes + 1, [&, first = std::this_thread::get_id()] {
      if (!step() || tasks_.size() > lanes) return false;
      std::this_thread::get_id() == first ? await_output() : await_root();
      return true;
    });
  }

  // Orphans come to us, so all that tasks have started descends from this process. Any of it may
  // fork meanwhile, so a signal that cannot be caught is repeated for newcomers.
  void signal_all(int signal) override {
    constexpr int kMostRounds = 20;
    std::set<pid_t> done(strangers_.begin(), strangers_.end());
    for (int round = 0; round < kMostRounds; ++round) {
      const std::size_t before = done.size();
      for (const pid_t child : Procfs().children(getpid())) {
        if (std::ranges::count(strangers_, child) > 0) continue;
        for (const pid_t pid : Procfs().descendants(child))
          if (done.insert(pid).second) kill(pid, signal);
      }
      if (done.size() == before || signal == SIGCONT) return;
    }
  }

 private:
  Status begin(Launch& launch, TaskEvents& events) {
    const ProcessOptions& job = *launch.config->options;
    const std::string mark = fmt::format("{}.{}", strangers_.front(), ++launches_);
    launch.variables["TIDEMARK_TREE"] = mark;
    Variables variables = TRY(launch.all_variables(options_.user));
    auto tree = TRY(trees_.open_tree({.memory_limit = launch.memory_limit,
                                      .mark = "TIDEMARK_TREE=" + mark,
                                      .wakes_when_empty = false}));
    TaskOutput::Streams* output = TRY(output_.begin(launch.task, job.max_output));
    const auto& [out, err] = output->captures;
    const Command command{.arguments = launch.config->command,
                          .user = options_.user,
                          .signal_mask = options_.signal_mask,
                          .descriptors = {nothing_.get(), out.writer(), err.writer()},
                          .variables = std::move(variables),
                          .directory = job.working_directory,
                          .own_group = true};
    Meter meter(std::move(tree), series_for(job.monitoring));
    if (const Amount slots = amount_of(launch.grant, kCpuSlots); slots > 0)
      meter.grant(static_cast<double>(slots));
    LocalTask& task =
        tasks_.try_emplace(launch.task, *launch.config, std::move(meter), *output).first->second;
    Result<Child> child;
    ++spawning_;
    lanes_.aside([&] { child = spawn(command); });
    --spawning_;
    if (!child) {
      output_.end(*output, true, events);
      tasks_.erase(launch.task);
      return tl::unexpected(child.error());
    }
    task.run.spawned(*child);
    events.launched(launch.task, stray_handle(child->pid), child->pid);
    return {};
  }

  [[nodiscard]] std::vector<pid_t> unawaited_roots() const {
    std::vector<pid_t> roots;
    for (const auto& [index, task] : tasks_)
      if (const pid_t root = task.live_root(); root != 0 && !awaited_.contains(root))
        roots.push_back(root);
    return roots;
  }

  void await_root() {
    const auto roots = unawaited_roots();
    if (roots.empty()) return lanes_.park();
    if (roots.size() > 1) lanes_.unpark_one();
    awaited_.insert(roots.front());
    lanes_.await_child(roots.front());
    awaited_.erase(roots.front());
  }

  void await_output() {
    if (!unawaited_roots().empty()) lanes_.unpark_one();
    const Instant deadline = std::min<Instant>(next_update(), now() + kLongestRound);
    lanes_.aside([deadline, fd = output_.wake_fd()] { wait_readable({fd}, deadline); });
  }

  void reap() {
    for (Reaped child{};
         (child.pid = wait4(-1, &child.status, WNOHANG | WUNTRACED, &child.usage)) > 0;)
      reaped_.push_back(child);
    std::erase_if(reaped_, [this](const Reaped& child) { return take_status(child); });
  }

  // Gives false if the child's task cannot be told yet, because a spawn has not returned.
  bool take_status(const Reaped& child) {
    const auto [pid, status, usage] = child;
    const auto rooted =
        std::ranges::find(tasks_, pid, [](const auto& entry) { return entry.second.live_root(); });
    if (rooted == tasks_.end()) {
      if (spawning_ > 0) return false;
      if (!WIFSTOPPED(status))
        for (auto& [index, task] : tasks_) task.run.reaped(pid, status, usage);
    } else if (!WIFSTOPPED(status)) {
      rooted->second.run.reaped(pid, status, usage);
    } else if (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU) {
      // The task would wait for ever, since no task is given the terminal.
      rooted->second.run.abort("it tried to use the terminal, which tasks cannot");
    }
    return true;
  }

  void finish(TaskIndex index, LocalTask& task, TaskEvents& events) {
    RunRecord record = task.run.finish(*task.done_at, was_stopped_);
    const auto& used = record.resources;  // Empty if the command could not be executed.
    output_.end(task.output, !used || (used->exact && used->survivors == 0U), events);
    if (!task.config.options->monitoring.enabled) record.resources.reset();
    events.ended(index, std::move(record));
  }

  LocalOptions options_;
  std::size_t most_at_once_;
  TaskTrees trees_;
  TaskOutput output_;
  Fd nothing_;
  std::vector<pid_t> strangers_;  // This process, and any that it had started before.
  std::map<TaskIndex, LocalTask> tasks_;
  Count launches_ = 0;
  Lanes lanes_;
  std::set<pid_t> awaited_;  // The roots that a lane is waiting for.
  std::size_t spawning_ = 0;
  bool was_stopped_ = false;    // Since the last update.
  std::vector<Reaped> reaped_;  // Any of them may be a root whose spawn has not returned yet.
};

}  // namespace

Result<TaskTrees> TaskTrees::open(SourceChoice choice, std::string socket, unsigned most_at_once) {
  TaskTrees trees(choice, std::move(socket));
  const bool sampled = choice == SourceChoice::proc;
  // With spare trees, the slot of one that has just closed is not the next to be used.
  trees.own_ = open_source({sampled ? choice : SourceChoice::ebpf, 2 * most_at_once});
  if (trees.own_) return trees;
  if (sampled || (choice == SourceChoice::ebpf && !DaemonLink::open(trees.socket_)))
    return tl::unexpected(trees.own_.error());
  return trees;
}

Result<std::unique_ptr<Tree>> TaskTrees::open_tree(const TreeOptions& options) {
  if (own_) return (*own_)->open_tree(options);
  std::string why = own_.error().message;
  if (const Instant asked_at = now(); asked_at < next_try_) {
    why = "the daemon is not answering";
  } else if (auto link = DaemonLink::open(socket_)) {
    auto tree = open_remote_tree(*std::move(link), options, {});
    if (tree) return tree;
    why = tree.error().message;
    if (choice_ != SourceChoice::ebpf && now() - asked_at > kSlowDaemon)
      next_try_ = now() + kPauseAfterSlowDaemon;
  }
  if (choice_ == SourceChoice::ebpf) return fail("{}", why);
  return open_proc_tree(options, "sampled from /proc: " + why);
}

std::future<Result<TaskTrees>> open_trees_ahead(SourceChoice source, std::string socket) {
  return std::async(std::launch::async | std::launch::deferred, TaskTrees::open, source,
                    std::move(socket), kFewestAtOnce);
}

Result<std::unique_ptr<TaskExecutor>> open_local_executor(LocalOptions options, TaskTrees trees) {
  const auto most =
      static_cast<unsigned>(std::clamp(options.cpu_slots, kFewestAtOnce, kMostAtOnce));
  if (most > kFewestAtOnce) trees = TRY(trees.widened(most));
  // Tasks inherit the limit, and some programs break under a high one.
  const Count needed = most * kDescriptorsATask + kOtherDescriptors;
  if (std::cmp_greater(needed, sysconf(_SC_OPEN_MAX))) limit_open_files(needed);
  const Count room = std::max<Count>(sysconf(_SC_OPEN_MAX), kOtherDescriptors + kDescriptorsATask);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  TaskOutput output = TRY(TaskOutput::open());
  Fd nothing = TRY(open_file("/dev/null", O_RDONLY));
  return std::make_unique<LocalExecutor>(
      std::move(options), std::min<Count>(most, (room - kOtherDescriptors) / kDescriptorsATask),
      std::move(trees), std::move(output), std::move(nothing));
}

}  // namespace tidemark
