#pragma once

#include "exec/group_witness.h"
#include "exec/limits.h"
#include "exec/spawn.h"
#include "measure/meter.h"

namespace tidemark {

// Work that shares the wrapper's loop. It must never block.
class Companion {
 public:
  virtual ~Companion() = default;
  virtual void started(pid_t /*root*/) {}
  // The command has been stopped by that signal.
  virtual void stopped(int /*signal*/) {}
  // It is updated after every wait, and so by this time and when one of these is readable.
  [[nodiscard]] virtual Instant next_update() const = 0;
  [[nodiscard]] virtual std::vector<int> wake_fds() const = 0;
  virtual void update() = 0;
};

struct WrapOptions {
  Command command;
  Limits limits;
  bool wait_tree = false;  // For survivors too.
  Meter* meter = nullptr;  // Without one nothing is measured, and no limit is kept.
  // With a witness, signals are passed on to the command. Without, one that asks us to end cancels
  // the whole tree.
  GroupWitness* witness = nullptr;
  std::vector<Companion*> companions;
  // Whether the command ends its own tree when it is asked to, so that only it gets the SIGTERM.
  bool ends_its_tree = false;
  Redactor redactor = redactor_of_our_variables();  // For the record.
};

struct WrappedRun {
  RunRecord record;
  rusage usage{};  // As wait4 gave it.
};

// Runs a command as if this process were not there, and returns when it ends.
Result<WrappedRun> wrap(WrapOptions options);

// Meter::finish, after which the limits see the final figures. A tree that they were ending lasts
// to its last process. `was_stopped` says that the end may have been long before `seen_at`.
void finish_measuring(RunRecord& record, Meter& meter, LimitKeeper& limits, Instant seen_at,
                      RunEnd end, bool was_stopped);

// Fills in the exit status, the limit that was passed, and the outcome.
void note_ending(RunRecord& record, int wait_status, const std::optional<LimitKeeper>& limits,
                 bool asked_to_end);

// The status that a shell would give for this run.
int exit_status(const RunRecord& record);

}  // namespace tidemark
