#include "measure/proc/thread_census.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>

namespace tidemark {
namespace {

Seconds age_of(const ThreadStat& stat) {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return std::chrono::seconds(uptime.tv_sec) + std::chrono::nanoseconds(uptime.tv_nsec) -
         Seconds(stat.start_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void read_affinity(pid_t tid, Affinity& affinity) {
  cpu_set_t set;
  if (sched_getaffinity(tid, sizeof set, &set) == 0)
    std::memcpy(affinity.data(), &set, sizeof affinity);
}

}  // namespace

ThreadCensus::Followed ThreadCensus::follow(pid_t pid, const ThreadStat& stat, Seconds start) {
  ++born_;
  return {.thread = {{.tid = stat.tid, .pid = pid, .name = stat.name, .start = start}},
          .read_at = start};
}

void ThreadCensus::adopt(pid_t pid, Seconds at) {
  for (const ThreadStat& stat : procfs_.threads(pid))
    (live_[{stat.tid, stat.start_ticks}] = follow(pid, stat, at)).counters = stat.used;
}

// Gives what the thread has used since it was last read.
CpuTimes ThreadCensus::advance(Followed& followed, const ThreadStat& stat, Seconds at) {
  const CpuTimes step = stat.used - std::exchange(followed.counters, stat.used);
  const Seconds gap = at - std::exchange(followed.read_at, at);
  // The counters of a running thread move only at a tick, and its wait only when that ends.
  const Seconds covered = std::max(gap, step.run + step.wait);
  if (covered > Seconds::zero()) followed.rate = step * (1 / covered.count());
  followed.thread.record.name = stat.name;
  followed.thread.record.used += step;
  read_affinity(stat.tid, followed.thread.affinity);
  counts_waits_ |= stat.counts_waits;
  wait_ += step.wait;
  return step;
}

void ThreadCensus::sample(Census& census, Seconds at) {
  const Seconds before = std::exchange(tree_cpu_, census.total().cpu());
  Seconds unexplained = tree_cpu_ - before;
  Threads gone = std::exchange(live_, {});
  for (const Census::Member& member : census.members())
    for (const ThreadStat& stat : procfs_.threads(member.space.pid)) {
      auto known = gone.extract({stat.tid, stat.start_ticks});
      Followed& followed = live_[{stat.tid, stat.start_ticks}] =
          known ? std::move(known.mapped())
                : follow(member.space.pid, stat, std::max(at - age_of(stat), Seconds::zero()));
      followed.thread.record.program = member.stat.name;
      unexplained -= advance(followed, stat, at).run;
    }
  bury(gone, unexplained, at);
}

void ThreadCensus::bury(Threads& gone, Seconds unexplained, Seconds at) {
  const auto longest = [at](const Followed& followed) {
    return std::min(at - followed.read_at, followed.read_at - followed.thread.record.start);
  };
  Seconds expected{};
  for (const auto& [key, followed] : gone)
    expected += followed.rate.run * longest(followed).count();
  const double part = expected > Seconds::zero() ? std::clamp(unexplained / expected, 0.0, 1.0) : 1;
  for (auto& [key, followed] : gone) {
    const Seconds lived = longest(followed) * part;
    const CpuTimes unseen = followed.rate * lived.count();
    followed.thread.record.used += unseen;
    wait_ += unseen.wait;
    log_.end(std::move(followed.thread), followed.read_at + lived);
  }
}

ThreadReading ThreadCensus::read(const Usage& total) const {
  std::vector<ThreadLog::Thread> threads;
  threads.reserve(live_.size());
  for (const auto& [key, followed] : live_) threads.push_back(followed.thread);
  ThreadReading reading = log_.read(std::move(threads));
  reading.total = {total.cpu(), total.system, wait_};
  reading.counts_waits = counts_waits_;
  reading.born = born_;
  return reading;
}

}  // namespace tidemark
