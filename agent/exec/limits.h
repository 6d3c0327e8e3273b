#pragma once

#include "base/files.h"
#include "measure/tree/source.h"

namespace tidemark {

// Ends a whole tree when it passes a limit.
class LimitKeeper {
 public:
  // `deputy` is a child of ours that ends the tree itself. If there is one, only it gets SIGTERM.
  LimitKeeper(Tree& tree, const Limits& limits, Instant started, pid_t deputy = 0);

  // Call check() after each update of the tree, and by next_check().
  void check(Instant time);
  [[nodiscard]] Instant next_check() const { return next_check_; }

  // Ends the tree as a timeout does, though no limit was passed.
  void cancel(Instant time) { begin_ending(time, limits_.kill_after); }
  // Kills the tree at once, even if its time to clean up has not run out.
  void kill(Instant time);

  // Checks the final figures of a tree that ended by itself, perhaps while we were stopped.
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

}  // namespace tidemark
