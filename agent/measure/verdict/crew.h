// How threads compare. A ratio is a thread's time over the average of the others. If that average
// included the thread itself, the busier of two threads could never reach a ratio of 2.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/usage.h"

namespace tidemark {

inline constexpr double kSkewedRatio = 2;

Level level_of(double ratio);
// "5.0× the others", or "about as much as the others".
std::string against_the_others(double ratio);
// A thread's name less its number: "pool-1-thread" for "pool-1-thread-12".
std::string_view pool_name(const ThreadRecord& thread);

struct ProcessLead {
  const ThreadRecord* thread;  // The process's busiest thread.
  Seconds run;
  double ratio;
};

// Long-lived threads, told apart into those that work and the helpers that sleep beside them.
class Crew {
 public:
  // `threads` are a span's, busiest first. They must outlive the Crew.
  explicit Crew(std::span<const ThreadRecord> threads);

  // Busiest first.
  [[nodiscard]] const std::vector<const ThreadRecord*>& workers() const { return workers_; }
  [[nodiscard]] const ThreadRecord& busiest() const { return *workers_.front(); }
  [[nodiscard]] std::size_t helpers() const { return helpers_; }
  [[nodiscard]] const CpuTimes& used() const { return used_; }

  // Whether there are workers, and no two of them lived at once.
  [[nodiscard]] bool takes_turns() const { return takes_turns_; }
  [[nodiscard]] bool is_skewed() const;

  [[nodiscard]] Seconds others_average(const ThreadRecord& worker) const;
  // Empty for a lone worker.
  [[nodiscard]] std::optional<double> ratio(const ThreadRecord& worker) const;
  [[nodiscard]] Level level(const ThreadRecord& thread) const;

  [[nodiscard]] std::size_t processes() const;
  // Empty unless a process stands out.
  [[nodiscard]] std::optional<ProcessLead> busiest_process() const;

 private:
  std::vector<const ThreadRecord*> workers_;
  std::size_t helpers_ = 0;
  CpuTimes used_;
  bool takes_turns_ = false;
};

}  // namespace tidemark
