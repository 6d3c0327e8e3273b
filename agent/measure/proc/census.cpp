#include "measure/proc/census.h"

#include <ctime>
#include <ranges>

#include "measure/tree/source.h"

namespace tidemark {
namespace {

const Usage& larger(const Usage& one, const Usage& other) {
  return one.cpu() < other.cpu() ? other : one;
}

// /proc counts in ticks, but anyone may read a process's CPU clock.
void sharpen(pid_t pid, Usage& usage) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return;
  const Seconds cpu = std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  usage.system = system_part(cpu, usage.user, usage.system);
  usage.user = cpu - usage.system;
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

std::optional<ProcessStat> Census::read(pid_t pid) const {
  auto stat = procfs_.stat(pid);
  if (stat) sharpen(pid, stat->own);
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

}  // namespace tidemark
