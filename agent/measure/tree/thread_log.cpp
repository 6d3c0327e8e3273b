#include "measure/tree/thread_log.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "measure/tree/process_log.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostUnlistedPrograms = 64;
constexpr std::size_t kMostAffinities = 1024;
// This part of the CPU time may run under a wider affinity, as a shell does before taskset.
constexpr double kMostRunBeforeNarrowing = 0.05;

long possible_cpus() {
  static const long count = sysconf(_SC_NPROCESSORS_CONF);
  return count;
}

int width(const Affinity& affinity) {
  int count = 0;
  for (const __u64 word : affinity) count += std::popcount(word);
  return count;
}

Affinity of_possible_cpus(Affinity affinity) {
  long left = possible_cpus();
  for (__u64& word : affinity) {
    if (left < 64) word &= (1ULL << std::max(left, 0L)) - 1;
    left -= 64;
  }
  return affinity;
}

}  // namespace

void ThreadLog::end(Thread thread, Seconds at) {
  thread.record.end = at;
  last_end_ = std::max(last_end_, at);
  add(std::move(thread));
  if (threads_.size() < next_pruning_) return;
  prune();
  next_pruning_ = std::max(next_pruning_, 2 * threads_.size());
}

void ThreadLog::add(Thread thread) {
  const Affinity affinity = of_possible_cpus(thread.affinity);
  if (run_under_.size() < kMostAffinities || run_under_.contains(affinity))
    run_under_[affinity] += thread.record.used.run;
  threads_.push_back(std::move(thread.record));
}

// A thread that is short-lived against the time since its birth stays so in every later span.
void ThreadLog::prune() {
  auto kept =
      std::ranges::partition(threads_, [this](const ThreadRecord& thread) {
        return !thread.end || is_long_lived(*thread.end - thread.start, last_end_ - thread.start);
      }).begin();
  if (const auto most = static_cast<std::ptrdiff_t>(kMostListed); kept - threads_.begin() > most) {
    std::ranges::nth_element(threads_.begin(), threads_.begin() + most, kept, std::greater(),
                             [](const ThreadRecord& thread) { return thread.used.run; });
    kept = threads_.begin() + most;
  }
  for (auto thread = kept; thread != threads_.end(); ++thread) {
    const bool fits =
        unlisted_.size() < kMostUnlistedPrograms || unlisted_.contains(thread->program);
    unlisted_[fits ? thread->program : ProcessLog::kOtherPrograms] += thread->used.run;
  }
  threads_.erase(kept, threads_.end());
}

// The union of the threads' affinities, less the widest where next to nothing ran under them.
std::optional<double> ThreadLog::usable_cpus() const {
  if (run_under_.empty() || possible_cpus() > 64L * TM_AFFINITY_WORDS) return std::nullopt;
  std::map<int, Seconds, std::greater<>> run_by_width;
  Seconds negligible{};
  for (const auto& [affinity, run] : run_under_) {
    run_by_width[width(affinity)] += run;
    negligible += run * kMostRunBeforeNarrowing;
  }
  while (run_by_width.size() > 1 && (negligible -= run_by_width.begin()->second) > Seconds::zero())
    run_by_width.erase(run_by_width.begin());

  Affinity all{};
  for (const auto& [affinity, run] : run_under_)
    if (run_by_width.contains(width(affinity)))
      std::ranges::transform(all, affinity, all.begin(), std::bit_or());
  static const long online = sysconf(_SC_NPROCESSORS_ONLN);
  if (width(all) == 0) return std::nullopt;
  return std::min<long>(width(all), online);
}

ThreadReading ThreadLog::read(std::vector<Thread> live) const {
  ThreadLog all = *this;
  for (Thread& thread : live) all.add(std::move(thread));
  all.prune();
  return {.alive = live.size(),
          .threads = std::move(all.threads_),
          .unlisted = std::move(all.unlisted_),
          .limits = {.affinity = all.usable_cpus()}};
}

}  // namespace tidemark
