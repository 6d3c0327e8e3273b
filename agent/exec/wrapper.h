#pragma once

#include "exec/group_witness.h"
#include "exec/spawn.h"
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
};

struct WrapOptions {
  Command command;
  Supervision supervision;
  // With a witness, signals are passed on to the command. Without, one that asks us to end cancels
  // the whole tree.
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
