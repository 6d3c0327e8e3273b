#include "exec/limits.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

namespace tidemark {
namespace {

constexpr Seconds kShortestPause{0.01};
// A process that SIGKILL has not ended by then is stuck in the kernel, or is not ours to signal.
constexpr Seconds kPatience{5};

// Sends a signal to every member, and never to a process that has since taken a member's pid.
// A pidfd names one process for good. If its pid is a member's after it was opened, then it names
// that member or a process that is gone.
void signal_tree(Tree& tree, int signal) {
  const long at_once = std::max(sysconf(_SC_OPEN_MAX) / 4, 1L);  // The tree needs descriptors too.
  auto waiting = tree.members();
  while (!waiting.empty()) {
    std::map<pid_t, Fd> batch;
    for (; !waiting.empty() && std::ssize(batch) < at_once; waiting.pop_back())
      batch.emplace(waiting.back(), open_pidfd(waiting.back()));
    for (const pid_t member : tree.members()) {
      const auto found = batch.find(member);
      if (found == batch.end()) continue;
      if (found->second)
        signal_pidfd(found->second, signal);
      else
        kill(member, signal);
    }
  }
}

}  // namespace

LimitKeeper::LimitKeeper(Tree& tree, const Limits& limits, Instant started, pid_t deputy)
    : tree_(tree),
      limits_(limits),
      deputy_(deputy != 0 ? open_pidfd(deputy) : Fd()),
      deadline_(limits.timeout ? started + *limits.timeout : Instant::max()),
      next_cpu_check_(limits.cpu_time ? started : Instant::max()),
      next_check_(std::min(deadline_, next_cpu_check_)) {}

std::optional<Limit> LimitKeeper::find_passed(Instant time) {
  if (tree_.over_memory_limit()) return Limit::max_memory;
  if (time >= deadline_) return Limit::timeout;
  if (!limits_.cpu_time || time < next_cpu_check_) return std::nullopt;
  const Seconds left = *limits_.cpu_time - tree_.cpu_time();
  if (left <= Seconds::zero()) return Limit::max_cpu_time;
  // The soonest that every CPU together could use up the rest.
  next_cpu_check_ = time + std::max(left / sysconf(_SC_NPROCESSORS_ONLN), kShortestPause);
  next_check_ = std::min(deadline_, next_cpu_check_);
  return std::nullopt;
}

void LimitKeeper::begin_ending(Instant time, Seconds grace) {
  if (std::exchange(ending_, true)) return;
  next_check_ = time;
  kill_at_ = time + grace;
  if (grace == Seconds::zero()) return;
  if (deputy_)
    signal_pidfd(deputy_, SIGTERM);
  else
    signal_tree(tree_, SIGTERM);
  signal_tree(tree_, SIGCONT);
}

void LimitKeeper::kill(Instant time) {
  begin_ending(time, Seconds::zero());
  kill_at_ = std::min(kill_at_, time);
}

void LimitKeeper::check(Instant time) {
  if (!ending_) {
    passed_ = find_passed(time);
    if (!passed_) return;
    begin_ending(time, *passed_ == Limit::timeout ? limits_.kill_after : Seconds::zero());
  }
  if (time < next_check_) return;
  // SIGKILL is repeated at each check, for children that were born in the meantime.
  if (time >= kill_at_) signal_tree(tree_, SIGKILL);
  next_check_ = now() + 2 * kShortestPause;
}

void LimitKeeper::check_afterwards(std::optional<Seconds> duration, Seconds cpu_time) {
  if (ending_) return;
  if (limits_.cpu_time && cpu_time > *limits_.cpu_time) passed_ = Limit::max_cpu_time;
  if (limits_.timeout && duration > limits_.timeout) passed_ = Limit::timeout;
}

bool LimitKeeper::still_ending(Instant time) const {
  return ending_ && time < kill_at_ + kPatience && !tree_.empty();
}

}  // namespace tidemark
