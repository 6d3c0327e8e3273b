#include "dag/local_executor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "accounting/proc/procfs.h"
#include "dag/task_environment.h"
#include "dag/task_output.h"
#include "dag/task_trees.h"
#include "process/strays.h"
#include "process/wrapper.h"

namespace tidemark {
namespace {

constexpr Amount kFewestAtOnce = 180;  // For tasks that take no CPU. They fit in 1,024 descriptors.
constexpr Amount kMostAtOnce = 2048;
constexpr Count kDescriptorsATask = 5;
constexpr Count kOtherDescriptors = 120;

struct LocalTask {
  const TaskConfig* config = nullptr;
  Meter meter;
  TaskOutput::Streams* output = nullptr;
  RunRecord record;
  Instant started;
  pid_t root = 0;
  std::optional<LimitKeeper> limits;
  std::optional<int> wait_status;
  bool cancelled = false;

  [[nodiscard]] bool done() const {
    return wait_status && !(limits->ending() && limits->still_ending(now()));
  }
};

// One that is not monitored is followed all the same, or it could not be ended whole.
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
        inherited_(inherited_variables(options_.user)),
        strangers_(Procfs().descendants(getpid())) {}

  [[nodiscard]] std::size_t most_at_once() const override { return most_at_once_; }
  [[nodiscard]] bool is_local() const override { return true; }

  void start(Launch launch, TaskEvents& events) override {
    if (const auto begun = begin(launch, events); !begun)
      events.ended(launch.task, unstarted_record(*launch.config, begun.error()));
  }

  void cancel(std::size_t index, bool at_once) override {
    LocalTask& task = tasks_.at(index);
    task.cancelled = true;
    at_once ? task.limits->kill(now()) : task.limits->cancel(now());
  }

  void end_stray(std::string_view handle) override {
    if (const Fd stray = kill_stray(handle)) wait_readable({stray.get()}, now() + Seconds(5));
  }

  void add_wake_fds(std::vector<int>& fds) override {
    fds.push_back(output_.wake_fd());
    for (auto& [index, task] : tasks_)
      if (const int fd = task.meter.tree().wake_fd(); fd != fds.back()) fds.push_back(fd);
  }

  [[nodiscard]] Instant next_update() const override {
    Instant next = Instant::max();
    for (const auto& [index, task] : tasks_)
      next = std::min({next, task.meter.next_update(), task.limits->next_check()});
    return next;
  }

  void update(TaskEvents& events) override;

  Bytes memory_in_use(std::size_t task) override {
    return tasks_.at(task).meter.tree().memory_now();
  }

  void signal_all(int signal) override;

 private:
  Result<Command> command_for(Launch& launch, const std::string& mark);
  Status begin(Launch& launch, TaskEvents& events);
  void reap();
  void take_status(pid_t pid, int status, const rusage& usage);
  void finish(std::size_t index, LocalTask& task, Instant time, TaskEvents& events);

  LocalOptions options_;
  std::size_t most_at_once_;
  TaskTrees trees_;
  TaskOutput output_;
  Fd nothing_;
  Variables inherited_;
  std::vector<std::string> spare_entries_;
  std::vector<pid_t> strangers_;  // This process, and any that it had started before.
  std::map<std::size_t, LocalTask> tasks_;
  Count launches_ = 0;
};

Result<Command> LocalExecutor::command_for(Launch& launch, const std::string& mark) {
  const JobConfig& job = *launch.config->options;
  launch.variables["TIDEMARK_TREE"] = mark;
  const Variables own = TRY(own_variables(launch, options_.user));
  // It is in our own PATH that exec looks.
  const Variables& with_path = own.contains("PATH") ? own : inherited_;
  with_path.contains("PATH") ? setenv("PATH", with_path.at("PATH").c_str(), 1) : unsetenv("PATH");
  return Command{.arguments = launch.config->command,
                 .user = options_.user,
                 .signal_mask = options_.signal_mask,
                 .environment = environment_entries(own, inherited_, std::move(spare_entries_)),
                 .directory = job.working_directory,
                 .own_group = true};
}

Status LocalExecutor::begin(Launch& launch, TaskEvents& events) {
  const JobConfig& job = *launch.config->options;
  const std::string mark = fmt::format("{}.{}", strangers_.front(), ++launches_);
  Command command = TRY(command_for(launch, mark));
  auto tree =
      TRY(trees_.open_tree({.memory_limit = launch.memory_limit, .mark = "TIDEMARK_TREE=" + mark}));
  LocalTask task{launch.config, Meter(std::move(tree), series_for(job.monitoring)),
                 TRY(output_.begin(launch.task, job.max_output))};
  command.descriptors = {nothing_.get(), task.output->captures[0].writer(),
                         task.output->captures[1].writer()};
  task.meter.tree().expect_root();
  task.record = {.command = command.arguments, .started_at = std::chrono::system_clock::now()};
  task.started = now();
  const auto child = spawn(command);
  if (command.environment) spare_entries_ = *std::move(command.environment);
  if (!child) {
    output_.end(*task.output, true, events);
    return tl::unexpected(child.error());
  }
  task.root = child->pid;
  task.meter.tree().spawned(task.root);
  if (child->exec_error) task.record.error = child->exec_error->message;
  task.meter.start(task.started);
  if (const Amount slots = amount_of(launch.grant, kCpuSlots); slots > 0)
    task.meter.grant(static_cast<double>(slots));
  task.limits.emplace(task.meter.tree(),
                      Limits{.timeout = job.execution_timeout, .kill_after = job.kill_timeout},
                      task.started);
  tasks_.emplace(launch.task, std::move(task));
  events.launched(launch.task, stray_handle(child->pid), child->pid);
  return {};
}

void LocalExecutor::take_status(pid_t pid, int status, const rusage& usage) {
  const auto rooted = std::ranges::find(tasks_, pid, [](const auto& entry) {
    return entry.second.wait_status ? 0 : entry.second.root;
  });
  if (WIFSTOPPED(status)) {
    // It would wait for ever, as one of several that cannot have the terminal.
    if (rooted == tasks_.end() || (WSTOPSIG(status) != SIGTTIN && WSTOPSIG(status) != SIGTTOU))
      return;
    rooted->second.record.error = "it tried to use the terminal, which tasks cannot";
    rooted->second.limits->kill(now());
  } else if (rooted != tasks_.end()) {
    rooted->second.wait_status = status;
    rooted->second.meter.tree().reaped(pid, status, usage);
  } else {
    for (auto& [index, task] : tasks_) task.meter.tree().reaped(pid, status, usage);
  }
}

void LocalExecutor::reap() {
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | WUNTRACED, &usage)) > 0;)
    take_status(pid, status, usage);
}

void LocalExecutor::update(TaskEvents& events) {
  reap();
  output_.update(events);
  const Instant time = now();
  for (auto entry = tasks_.begin(); entry != tasks_.end();) {
    LocalTask& task = entry->second;
    task.meter.update(time);
    // A command that has ended by itself was not too slow, however late we come to see it.
    if (!task.done() || task.meter.tree().over_memory_limit()) task.limits->check(time);
    const auto current = entry++;
    if (!task.done()) continue;
    finish(current->first, task, time, events);
    tasks_.erase(current);
  }
}

void LocalExecutor::finish(std::size_t index, LocalTask& task, Instant time, TaskEvents& events) {
  RunRecord& record = task.record;
  record.duration = time - task.started;
  note_ending(record, *task.wait_status, task.limits, task.cancelled);
  const Resources& used = record.resources.emplace(task.meter.finish(time));
  output_.end(*task.output, used.exact() && used.survivors == 0, events);
  const bool never_ran = record.error && !record.signal;
  if (never_ran || !task.config->options->monitoring.enabled) record.resources.reset();
  events.ended(index, std::move(record));
}

// Orphans come to us, so all that tasks have started descends from this process. Any of it may fork
// meanwhile, so a signal that cannot be caught is repeated for newcomers.
void LocalExecutor::signal_all(int signal) {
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

}  // namespace

Result<std::unique_ptr<TaskExecutor>> open_local_executor(LocalOptions options) {
  const auto most =
      static_cast<unsigned>(std::clamp(options.cpu_slots, kFewestAtOnce, kMostAtOnce));
  // Tasks inherit the limit, and some programs break under a high one.
  const Count needed = most * kDescriptorsATask + kOtherDescriptors;
  if (std::cmp_greater(needed, sysconf(_SC_OPEN_MAX))) limit_open_files(needed);
  const Count room = std::max<Count>(sysconf(_SC_OPEN_MAX), kOtherDescriptors + kDescriptorsATask);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  TaskTrees trees = TRY(TaskTrees::open(options.source, options.socket, most));
  TaskOutput output = TRY(TaskOutput::open());
  Fd nothing = TRY(open_file("/dev/null", O_RDONLY));
  return std::make_unique<LocalExecutor>(
      std::move(options), std::min<Count>(most, (room - kOtherDescriptors) / kDescriptorsATask),
      std::move(trees), std::move(output), std::move(nothing));
}

}  // namespace tidemark
