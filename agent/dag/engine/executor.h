// What runs the tasks that the runner has chosen: processes of this host, or jobs of a cluster.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "config/dag.h"
#include "exec/user.h"

namespace tidemark {

// One attempt at a task. A task has one at a time, so its index names the attempt too.
struct Launch {
  std::size_t task = 0;
  const TaskConfig* config = nullptr;  // It outlives the executor.
  Amounts grant;                       // With memory_mb, if that is declared or learned.
  std::optional<Bytes> memory_limit;
  // The task's id, attempt and grant. They go on top of its environment and env_file.
  Variables variables;
  Redactor* redactor = nullptr;  // The run's. It is told the secrets in the task's env_file.
};

// The launch's variables, over the task's `environment`, over its env_file, which is read now.
Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user);

// For a task that could not be started at all.
RunRecord unstarted_record(const TaskConfig& task, const Error& error);

// How the runner hears of its tasks, only ever from within Executor::start() and update().
class TaskEvents {
 public:
  virtual ~TaskEvents() = default;
  // `handle` goes into the journal, for end_stray(). `root` is 0 unless it runs on this host.
  virtual void launched(std::size_t task, std::string_view handle, pid_t root) = 0;
  // What it wrote to each stream, as one piece unless there is too much to hold.
  virtual void wrote(std::size_t task, std::string_view out, std::string_view err) = 0;
  // Exactly once for each start(). Retries are the runner's business.
  virtual void ended(std::size_t task, RunRecord record) = 0;

  // The rest matters only for tasks on other hosts.

  // Why it has not begun, as words that follow its id. Empty once it has.
  virtual void queued(std::size_t task, std::string_view why) = 0;
  // What the user should hear now, and find in the report.
  virtual void noted(std::string text) = 0;
};

// Once it is open nothing here fails: trouble becomes the `error` of a failed task's record.
// Signals are blocked meanwhile, so a child needs Command::signal_mask.
class TaskExecutor {
 public:
  virtual ~TaskExecutor() = default;

  [[nodiscard]] virtual std::size_t most_at_once() const = 0;
  virtual void start(Launch launch, TaskEvents& events) = 0;
  // Ends a task's whole tree, with the outcome cancelled. `at_once` gives it no time to clean up.
  virtual void cancel(std::size_t task, bool at_once) = 0;
  // The run has stopped. Tasks that are queued and have not begun end with the outcome skipped.
  virtual void stop_starting() {}
  // Ends, if it is still there, what a runner that crashed had launched.
  virtual void end_stray(std::string_view handle) = 0;

  // It is updated after every wait, and so by this time, when one of these is readable, and when
  // a child process has ended.
  virtual void add_wake_fds(std::vector<int>& fds) = 0;
  [[nodiscard]] virtual Instant next_update() const = 0;
  virtual void update(TaskEvents& events) = 0;

  // The rest matters only for tasks on this host.

  // If not, admission goes by grants alone.
  [[nodiscard]] virtual bool is_local() const { return false; }
  // For tasks that end within milliseconds. Calls `step` whenever one may have ended, and every few
  // milliseconds, until it gives false; or returns at once if it has no quicker way than a wait.
  // The calls come from several threads, and overlap only while one of them is within start().
  virtual void sprint(const std::function<bool()>& /*step*/) {}
  // While it is held, a task that fills its pipe waits, and is supervised as ever.
  virtual void hold_output(bool /*held*/) {}
  // Passes on the whole lines that a running task has written so far.
  virtual void pass_on_lines(std::size_t /*task*/, TaskEvents& /*events*/) {}
  // The same for all that it has written, whole lines or not.
  virtual void pass_on_all(std::size_t /*task*/, TaskEvents& /*events*/) {}
  // This process has had SIGCONT, so tasks may have ended long before it sees that.
  virtual void note_was_stopped() {}
  // What a running task holds now.
  virtual Bytes memory_in_use(std::size_t /*task*/) { return 0; }
  // Sends a signal to all that tasks have running, also to what finished ones have left behind.
  virtual void signal_all(int /*signal*/) {}
};

}  // namespace tidemark
