#pragma once

#include <optional>

#include "base/files.h"
#include "measure/tree/source.h"

namespace tidemark {

// Ends a whole tree when it passes a limit.
class LimitKeeper {
 public:
  // With a `deputy`, a child of ours, the SIGTERM goes to it alone.
  LimitKeeper(Tree& tree, const Limits& limits, Instant started, pid_t deputy = 0);

  // Call it after each update of the tree, and by next_check().
  void check(Instant time);
  [[nodiscard]] Instant next_check() const { return next_check_; }

  // Ends the tree as a timeout does, though no limit was passed.
  void cancel(Instant time) { begin_ending(time, limits_.kill_after); }
  // Ends it with no time to clean up, even if it has been given some.
  void kill(Instant time);

  // For a tree that has ended by itself, perhaps while we were stopped and could not end it.
  void check_afterwards(std::optional<Seconds> duration, Seconds cpu_time);

  [[nodiscard]] bool ending() const { return ending_; }
  [[nodiscard]] std::optional<Limit> passed() const { return passed_; }
  // Whether the tree is being ended, and members remain that are worth waiting for.
  [[nodiscard]] bool still_ending(Instant time) const;

 private:
  std::optional<Limit> find_passed(Instant time);
  void begin_ending(Instant time, Seconds grace);

  Tree& tree_;
  Limits limits_;
  Fd deputy_;
  Instant deadline_;
  Instant next_cpu_check_;
  Instant next_check_;
  Instant kill_at_;
  std::optional<Limit> passed_;
  bool ending_ = false;
};

// Sends a signal to every member, and never to a process that has since taken a member's pid.
void signal_tree(Tree& tree, int signal);

}  // namespace tidemark
