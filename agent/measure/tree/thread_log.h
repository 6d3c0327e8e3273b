#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "model/usage.h"
#include "tidemark/bpf_records.h"

namespace tidemark {

// The CPUs that a thread may run on, a bit for each.
using Affinity = std::array<__u64, TM_AFFINITY_WORDS>;

// The ended threads of one tree, in memory that does not grow with their number: those that may
// yet count as long-lived, and a total for each program of the rest.
class ThreadLog {
 public:
  struct Thread {
    ThreadRecord record;
    Affinity affinity{};
  };

  static constexpr std::size_t kMostListed = 1024;

  void end(Thread thread, Seconds at);

  // Fills in the lists, the count of the living and the affinity.
  [[nodiscard]] ThreadReading read(std::vector<Thread> live) const;

 private:
  void add(Thread thread);
  void prune();
  [[nodiscard]] std::optional<double> usable_cpus() const;

  std::vector<ThreadRecord> threads_;
  std::map<std::string, Seconds> unlisted_;
  std::map<Affinity, Seconds> run_under_;
  Seconds last_end_{};
  std::size_t next_pruning_ = 256;
};

}  // namespace tidemark
