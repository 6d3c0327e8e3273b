// Measures one command and enforces its limits, from its start to its record. A Measurement opens
// the meter, and Supervised applies it to the command.
#pragma once

#include "exec/group_witness.h"
#include "exec/limits.h"
#include "exec/spawn.h"
#include "measure/meter.h"
#include "protocol/daemon_link.h"

namespace tidemark {

struct MeasureOptions {
  SourceChoice source = SourceChoice::automatic;
  SeriesOptions series;
  TreeOptions tree;
  bool adopting = false;
  std::string socket = daemon_socket();  // Empty to ask no daemon.
};

// The meter of one process tree. The daemon measures the tree if it agrees to, or else a source in
// this process does. Once it is open, the next child of this process may become the tree's root.
struct Measurement {
  std::unique_ptr<Source> source;
  Meter meter;

  // Also starts `witness`, if given, when its fork costs least: while the daemon is being asked, or
  // before a source of our own has grown this process.
  static Result<Measurement> open(const MeasureOptions& options,
                                  std::optional<GroupWitness>* witness = nullptr);
};

struct Supervision {
  Limits limits;
  Meter* meter = nullptr;  // If null, nothing is measured and no limit is enforced.
  bool wait_tree = false;  // Whether the run lasts until the survivors have ended too.
  // Whether the command ends its own tree when it is asked to, so that only it gets the SIGTERM.
  bool ends_its_tree = false;
};

// `agent run`, a shim and a DAG's task each own one. The owner has the loop and reaps the children.
class Supervised {
 public:
  // Spawn the command next, on this thread, and then call spawned().
  Supervised(Arguments command, const Supervision& terms);
  void spawned(const Child& child);

  // The command's pid, or 0 until it has been spawned.
  [[nodiscard]] pid_t root() const { return root_; }
  [[nodiscard]] bool root_has_ended() const { return wait_status_.has_value(); }
  [[nodiscard]] bool done() const;

  // The owner calls this for every child that it reaps and that may belong to this tree.
  void reaped(pid_t pid, int wait_status, const rusage& usage);
  // Call update() after every wait: for wake_fd(), for a child, or until next_update().
  void update(Instant time);
  [[nodiscard]] int wake_fd() const { return limits_ ? meter_->tree().wake_fd() : -1; }
  [[nodiscard]] Instant next_update() const;

  // Ends the whole tree, with the outcome cancelled. `at_once` gives it no time to clean up.
  void cancel(bool at_once = false);
  // Ends the whole tree at once, as a failure with that error.
  void abort(std::string error);
  // Makes a failure count as cancelled. It is for an owner that relays an ending signal itself.
  void note_asked_to_end() { asked_to_end_ = true; }

  // Gives the record, once done(). If we were stopped, the end may have been long before `seen_at`.
  RunRecord finish(Instant seen_at, bool was_stopped);

 private:
  void pass_on_cancel();
  void finish_measuring(Instant seen_at, bool was_stopped);

  Supervision terms_;
  Meter* meter_;
  RunRecord record_;
  Instant started_;
  pid_t root_ = 0;
  std::optional<LimitKeeper> limits_;
  std::optional<int> wait_status_;
  bool asked_to_end_ = false;
  bool cancelled_ = false;
  bool killed_ = false;
};

// The status that a shell would give for this run.
int exit_status(const RunRecord& record);

}  // namespace tidemark
