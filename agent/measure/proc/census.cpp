#include "measure/proc/census.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <ranges>

#include "measure/tree/source.h"

namespace tidemark {
namespace {

const Usage& larger(const Usage& one, const Usage& other) {
  return one.cpu() < other.cpu() ? other : one;
}

std::optional<Seconds> read_clock(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Seconds age_of(const ThreadStat& stat) {
  return read_clock(CLOCK_BOOTTIME).value_or(Seconds()) -
         Seconds(stat.start_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void read_affinity(pid_t tid, Affinity& affinity) {
  cpu_set_t set;
  if (sched_getaffinity(tid, sizeof set, &set) == 0)
    std::memcpy(affinity.data(), &set, sizeof affinity);
}

}  // namespace

Usage Census::Member::total() const {
  Usage sampled = stat.own;
  sampled += larger(stat.waited_children, ended_children);
  return reaped ? larger(*reaped, sampled) : sampled;
}

Census::Member* Census::find(pid_t pid) {
  const auto found = by_pid_.find(pid);
  return found == by_pid_.end() ? nullptr : found->second;
}

// /proc counts in ticks, but anyone may read a process's CPU clock, which is exact.
std::optional<ProcessStat> Census::read(pid_t pid) const {
  auto stat = procfs_.stat(pid);
  clockid_t clock{};
  if (!stat || clock_getcpuclockid(pid, &clock) != 0) return stat;
  if (const auto cpu = read_clock(clock)) {
    stat->own.system = system_part(*cpu, stat->own.user, stat->own.system);
    stat->own.user = *cpu - stat->own.system;
  }
  return stat;
}

void Census::add(pid_t pid, Seconds at, bool adopted) {
  auto stat = has(pid) ? std::nullopt : read(pid);
  if (!stat) return;
  Member& member = members_.emplace_back(Member{.stat = *std::move(stat), .space = {.pid = pid}});
  by_pid_[pid] = &member;
  ++seen_;
  if (adopted) {
    member.ended_children = member.stat.waited_children;
    member.cpu_before = member.stat.own.cpu();
    member.high_water_before = procfs_.memory(pid).value_or(ProcessMemory{}).rss_high_water;
    before_ += member.total();
  }
  log_.start(pid, member.stat.parent, at);
  log(member, true);
}

void Census::log(const Member& member, bool new_program) {
  ProcessRecord& record = log_.find(member.space.pid)->record;
  record.cpu_seconds = member.stat.own.cpu() - member.cpu_before;
  record.name = member.stat.name;
  if (new_program) record.command = procfs_.command(member.space.pid);
}

void Census::reaped(pid_t pid, const Usage& usage) {
  if (Member* member = find(pid)) {
    member->reaped = usage;
  } else {
    ended_ += usage;
    ++seen_;
  }
}

// Parents are read first, so a child that is reaped meanwhile is missed once, and not doubled.
void Census::refresh(Seconds at) {
  std::vector<std::list<Member>::iterator> gone;
  for (auto member = members_.begin(); member != members_.end(); ++member) {
    const pid_t pid = member->space.pid;
    auto stat = member->reaped ? std::nullopt : read(pid);
    if (!stat || stat->start_ticks != member->stat.start_ticks) {
      gone.push_back(member);
      continue;
    }
    const bool new_program = stat->name != member->stat.name ||
                             stat->forked_without_exec != member->stat.forked_without_exec;
    member->stat = *std::move(stat);
    if (new_program) member->space = {.pid = pid};
    log(*member, new_program);
    for (const pid_t child : procfs_.children(pid)) add(child, at, false);
  }
  for (const auto& member : gone | std::views::reverse) {
    Member* parent = member->reaped ? nullptr : find(member->stat.parent);
    (parent != nullptr ? parent->ended_children : ended_) += member->total();
    log_.end(member->space.pid, at);
    by_pid_.erase(member->space.pid);
    members_.erase(member);
  }
}

Usage Census::total() const {
  Usage sum = ended_;
  for (const Member& member : members_) sum += member.total();
  return sum -= before_;
}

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
  end_missing(gone, unexplained, at);
}

void ThreadCensus::end_missing(Threads& gone, Seconds unexplained, Seconds at) {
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
