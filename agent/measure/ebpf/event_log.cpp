#include "measure/ebpf/event_log.h"

#include <algorithm>
#include <cstring>

#include "measure/ebpf/totals.h"
#include "measure/proc/procfs.h"
#include "measure/tree/source.h"

namespace tidemark {

using std::chrono::nanoseconds;

namespace {

CpuTimes to_cpu_times(const __s64* times) {
  const Seconds run = nanoseconds(times[TM_RUN_NS]);
  return {run, system_part(run, nanoseconds(times[TM_USER_NS]), nanoseconds(times[TM_SYSTEM_NS])),
          nanoseconds(times[TM_WAIT_NS])};
}

void name_from_proc(ProcessLog::Process& process) {
  process.record.name = Procfs().stat(process.record.pid).value_or(ProcessStat{}).name;
  process.record.command = Procfs().command(process.record.pid);
  process.runs_parents_program = false;
}

}  // namespace

void EventLog::take(const tm_event& event, std::size_t bytes) {
  if (event.guarded != 0 && tree_.owner != 0) {
    withheld_ = true;
    log_.end(static_cast<pid_t>(event.pid), since_start(tree_, event.at));
  } else if (event.kind == TM_BIRTH) {
    take_birth(reinterpret_cast<const tm_birth&>(event));
  } else if (event.kind == TM_EXEC) {
    take_exec(reinterpret_cast<const tm_exec&>(event), bytes);
  } else if (event.kind == TM_EXIT) {
    take_exit(reinterpret_cast<const tm_exit&>(event));
  } else if (auto* owner = log_.find(static_cast<pid_t>(event.pid))) {
    owner->share.add(take_history(*owner, reinterpret_cast<const tm_space_end&>(event).history));
  }
}

void EventLog::take_birth(const tm_birth& birth) {
  const auto pid = static_cast<pid_t>(birth.event.pid);
  auto* process = log_.find(pid);
  if (process == nullptr || birth.is_process != 0) {
    process =
        &log_.start(pid, static_cast<pid_t>(birth.parent), since_start(tree_, birth.event.at));
    if (birth.adopted != 0) name_from_proc(*process);
  }
  ++process->threads;
  process->record.cpu_seconds -= nanoseconds(birth.run_ns);
}

void EventLog::start_if_missed(const tm_live_task& task) {
  const auto pid = static_cast<pid_t>(task.pid);
  if (withholds(task) || log_.find(pid) != nullptr) return;
  if (const auto stat = Procfs().stat(pid))
    name_from_proc(log_.start(pid, stat->parent, since_start(tree_, task.thread.started_at)));
}

void EventLog::take_adopted(const tm_live_task& task) {
  used_before_.try_emplace({task.thread.tid, task.thread.started_at}, to_cpu_times(task.counters));
}

ThreadLog::Thread EventLog::describe(pid_t pid, const tm_thread& thread, const __s64* times) {
  ThreadRecord record{.tid = static_cast<pid_t>(thread.tid),
                      .pid = pid,
                      .name = std::string(thread.comm, strnlen(thread.comm, TM_COMM_BYTES)),
                      .start = since_start(tree_, thread.started_at),
                      .used = to_cpu_times(times)};
  const auto* process = log_.find(pid);
  record.program =
      process != nullptr && !process->record.name.empty() ? process->record.name : record.name;
  const auto before = used_before_.find({thread.tid, thread.started_at});
  if (before != used_before_.end()) record.used = record.used - before->second;
  return {std::move(record), std::to_array(thread.affinity)};
}

ThreadReading EventLog::read_threads(std::span<const tm_live_task> live) {
  std::vector<ThreadLog::Thread> threads;
  for (const tm_live_task& task : live)
    if (!withholds(task))
      threads.push_back(describe(static_cast<pid_t>(task.pid), task.thread, task.counters));
  return threads_.read(std::move(threads));
}

void EventLog::take_exec(const tm_exec& exec, std::size_t bytes) {
  auto* process = log_.find(static_cast<pid_t>(exec.event.pid));
  if (process == nullptr) return;
  ProcessRecord& record = process->record;
  record.name.assign(exec.comm, strnlen(exec.comm, TM_COMM_BYTES));
  record.command = kept_arguments({exec.command, bytes - offsetof(tm_exec, command)});
  // Before its first exec the process was a copy of its parent, whose memory is not this program's.
  if (std::exchange(process->runs_parents_program, false))
    record.max_rss_bytes = record.max_memory_bytes = 0;
}

void EventLog::take_exit(const tm_exit& exit) {
  auto* process = log_.find(static_cast<pid_t>(exit.event.pid));
  if (process == nullptr) return;
  threads_.end(describe(process->record.pid, exit.thread, exit.times),
               since_start(tree_, exit.event.at));
  used_before_.erase({exit.thread.tid, exit.thread.started_at});
  process->record.cpu_seconds += nanoseconds(exit.times[TM_RUN_NS]);
  process->record.oom_killed |= exit.oom_killed != 0;
  if (--process->threads > 0) return;
  note_wait_status(process->record, static_cast<int>(exit.wait_status));
  log_.end(process->record.pid, since_start(tree_, exit.event.at));
}

PeakShare EventLog::take_history(ProcessLog::Process& process,
                                 const tm_space_history& history) const {
  ProcessRecord& record = process.record;
  for (std::size_t i = 0; i < TM_MAX_NESTING; ++i) {
    if (history.trees.handles[i] != tree_.handle) continue;
    record.max_rss_bytes = std::max(record.max_rss_bytes, pages_to_bytes(history.peak_rss));
    record.max_memory_bytes = std::max(record.max_memory_bytes, pages_to_bytes(history.peak_held));
    return {pages_to_bytes(history.shares[i].peak), pages_to_bytes(history.shares[i].pages)};
  }
  return {};
}

void EventLog::take_survivor(const tm_live_task& task, Bytes peak, bool at_peak) {
  auto* process = log_.find(static_cast<pid_t>(task.pid));
  if (process == nullptr) return;
  ProcessRecord& record = process->record;
  record.cpu_seconds += nanoseconds(task.counters[TM_RUN_NS]);
  if (std::ranges::count(task.history.trees.handles, tree_.handle) == 0) return;
  const PeakShare noted = take_history(*process, task.history);
  const Bytes held = pages_to_bytes(task.held);
  // A space that has not noted the peak has not changed since.
  process->share = {peak, !at_peak && noted.peak == peak ? noted.held : held};
  process->rss = pages_to_bytes(tm_resident(task.pages));
  record.max_rss_bytes = std::max(record.max_rss_bytes, process->rss);
  record.max_memory_bytes = std::max(record.max_memory_bytes, held);
}

}  // namespace tidemark
