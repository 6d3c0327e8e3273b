// What runs the tasks that the runner has chosen: processes of this host, or jobs of a cluster.
#pragma once

#include <functional>

#include "base/clock.h"
#include "config/dag.h"
#include "exec/user.h"

namespace tidemark {

// One attempt at a task. A task has one at a time, so its index names the attempt too.
struct Launch {
  TaskIndex task = 0;
  const TaskConfig* config = nullptr;  // Outlives the executor.
  Amounts grant;                       // With memory_mb, if that is declared or learned.
  std::optional<Bytes> memory_limit;
  Variables variables;           // The task's id, attempt and grant.
  Redactor* redactor = nullptr;  // The run's, which is told the secrets in the task's env_file.

  // Gives `variables`, over the task's `environment`, over its env_file, which this call reads.
  [[nodiscard]] Result<Variables> all_variables(const std::optional<User>& user) const {
    Variables all = variables;
    all.merge(config->options->environment.variables());
    Variables from_file = TRY(read_env_file(config->options->env_file, user));
    if (redactor != nullptr) redactor->add_variables(from_file);
    all.merge(from_file);
    return all;
  }
};

// The record of a task that could not be started at all.
inline RunRecord unstarted_record(const TaskConfig& task, const Error& error) {
  RunRecord record{.command = task.command,
                   .outcome = Outcome::failure,
                   .error = error.message,
                   .started_at = wall_clock()};
  record.end_after(Seconds());
  return record;
}

// How the runner hears of its tasks. Only calls of the TaskExecutor that are given it may use it.
class TaskEvents {
 public:
  virtual ~TaskEvents() = default;
  // `handle` goes into the journal, for end_stray(). `root` is 0 unless the task runs on this host.
  virtual void launched(TaskIndex task, std::string_view handle, pid_t root) = 0;
  // What the task wrote to each stream, as one piece unless there is too much to hold.
  virtual void wrote(TaskIndex task, std::string_view out, std::string_view err) = 0;
  // Called exactly once for each start(). Retries are the runner's business.
  virtual void ended(TaskIndex task, RunRecord record) = 0;

  // The rest matters only for tasks on other hosts.

  // Why the task has not begun, as words that follow its id. `why` is empty once it has begun.
  virtual void queued(TaskIndex task, std::string_view why) = 0;
  // What the user should hear at once, and find in the report.
  virtual void noted(std::string text) = 0;
};

// An open executor never fails: trouble becomes the `error` of a failed task's record.
// Signals are blocked during a run, so a child needs Command::signal_mask.
class TaskExecutor {
 public:
  virtual ~TaskExecutor() = default;

  [[nodiscard]] virtual std::size_t most_at_once() const = 0;
  virtual void start(Launch launch, TaskEvents& events) = 0;
  // Ends a task's whole tree, with the outcome cancelled. `at_once` gives it no time to clean up.
  virtual void cancel(TaskIndex task, bool at_once) = 0;
  // The run has stopped. Tasks that are queued and have not begun end with the outcome skipped.
  virtual void stop_starting() {}

  // The runner calls update() after every wait. A wait ends by next_update(), when a descriptor
  // from add_wake_fds() is readable, and when a child process has ended.
  virtual void update(TaskEvents& events) = 0;
  [[nodiscard]] virtual Instant next_update() const = 0;
  virtual void add_wake_fds(std::vector<int>& /*fds*/) {}

  // The rest matters only for tasks on this host.

  // Ends, if it is still there, what a runner that crashed had launched.
  virtual void end_stray(std::string_view /*handle*/) {}
  // For tasks that end within milliseconds. Calls `step` whenever one may have ended, and every few
  // milliseconds, until it gives false; or returns at once if it has no quicker way than a wait.
  // The calls come from several threads, and overlap only while one of them is within start().
  virtual void sprint(const std::function<bool()>& /*step*/) {}
  // While output is held, a task that fills its pipe waits, and is supervised as ever.
  virtual void hold_output(bool /*held*/) {}
  // Passes on the whole lines that a running task has written so far.
  virtual void pass_on_lines(TaskIndex /*task*/, TaskEvents& /*events*/) {}
  // Passes on all that a running task has written, whole lines or not.
  virtual void pass_on_all(TaskIndex /*task*/, TaskEvents& /*events*/) {}
  // This process has had SIGCONT, so tasks may have ended long before it sees that.
  virtual void note_was_stopped() {}
  // The memory that a running task holds now.
  virtual Bytes memory_in_use(TaskIndex /*task*/) { return 0; }
  // Sends a signal to all that tasks have running, also to what finished ones have left behind.
  virtual void signal_all(int /*signal*/) {}
};

}  // namespace tidemark
