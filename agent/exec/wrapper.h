// The loop that supervises a single command, for `agent run`, `agent time` and the shim.
#pragma once

#include "exec/supervised.h"

namespace tidemark {

// Work that shares the wrapper's loop. It must never block.
class Companion {
 public:
  virtual ~Companion() = default;
  virtual void started(pid_t /*root*/) {}
  // The command has been stopped by that signal.
  virtual void stopped(int /*signal*/) {}
  // update() is called after every wait: by next_update(), and when one of wake_fds() is readable.
  [[nodiscard]] virtual Instant next_update() const { return Instant::max(); }
  [[nodiscard]] virtual std::vector<int> wake_fds() const { return {}; }
  virtual void update() {}
  // The run has ended. The companion may add to its record, which has been redacted already.
  virtual void ended(RunRecord& /*record*/) {}
};

struct WrapOptions {
  Command command;
  Supervision supervision;
  // With a witness, signals are passed on to the command. Without a witness, a signal that asks us
  // to end cancels the whole tree.
  GroupWitness* witness = nullptr;
  std::vector<Companion*> companions;

  Redactor redactor = redactor_of_our_variables();  // For the record.
};

struct WrappedRun {
  RunRecord record;
  rusage usage{};  // As wait4 gave it.
};

// Runs a command as if this process were not there, and returns when it ends.
Result<WrappedRun> wrap(WrapOptions options);

}  // namespace tidemark
