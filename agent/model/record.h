// The record of a run, as docs/record.md has it. What could not be measured is empty, never zero.
// A new field must be an optional, since the records that are stored already lack it.
#pragma once

#include <sys/wait.h>

#include "base/redactor.h"
#include "base/text.h"
#include "model/workers.h"
#include "tidemark/resources.h"

namespace tidemark {

JSON_ENUM(Outcome, success, failure, timeout, cancelled, skipped, interrupted)

enum class Limit : std::uint8_t { timeout, max_cpu_time, max_memory };
JSON_ENUM(Limit, timeout, max_cpu_time, max_memory)

// One bucket of the series.
struct SeriesPoint {
  Moment until;
  double cpu_percent = 0;
  Bytes max_rss = 0;
  Bytes max_memory = 0;
};
JSON_ROW(SeriesPoint, until, cpu_percent, max_rss, max_memory)

// Times within a run count from its start.
struct ProcessRecord {
  Count id = 0;  // In order of birth, from 1. Unlike a pid it is never reused.
  std::optional<Count> parent_id;
  int pid = 0;
  int parent_pid = 0;
  std::string name;
  std::string command;
  Seconds start_seconds{};
  std::optional<Seconds> end_seconds;  // Empty for a survivor.
  std::optional<int> exit_code;
  std::optional<int> signal;
  bool oom_killed = false;
  Seconds cpu_seconds{};
  Bytes max_rss_bytes = 0;
  Bytes max_memory_bytes = 0;
  Bytes peak_share_bytes = 0;  // Its part of the tree's peak memory.
  ExtraFields extra;
};
JSON_FIELDS(ProcessRecord, id, parent_id, pid, parent_pid, name, command, start_seconds,
            end_seconds, exit_code, signal, oom_killed, cpu_seconds, max_rss_bytes,
            max_memory_bytes, peak_share_bytes, extra)

// All the processes of one name, those left out of the list of processes too.
struct ProgramRecord {
  std::string name;
  Count processes = 0;
  Seconds cpu_seconds{};
  Bytes max_rss_bytes = 0;  // The RSS of its largest process.
  Bytes peak_share_bytes = 0;
  ExtraFields extra;
};
JSON_FIELDS(ProgramRecord, name, processes, cpu_seconds, max_rss_bytes, peak_share_bytes, extra)

// What a process tree used. A run that an app has reported has two of these figures at most.
struct Resources {
  std::string source;
  bool exact = false;
  std::vector<std::string> inexact_reasons;  // Each reason names its remedy.
  std::vector<std::string> notes;            // What else the reader should know.

  std::optional<Seconds> cpu_user_seconds;
  std::optional<Seconds> cpu_system_seconds;
  std::optional<Seconds> cpu_total_seconds;
  std::optional<Seconds> run_queue_wait_seconds;

  std::optional<Bytes> max_memory_bytes;
  std::optional<Seconds> max_memory_at_seconds;
  std::optional<Bytes> max_memory_shared_bytes;
  std::optional<Bytes> max_rss_bytes;
  std::optional<Seconds> max_rss_at_seconds;
  std::optional<Bytes> max_rss_anon_bytes;
  std::optional<Bytes> max_rss_file_bytes;
  std::optional<Bytes> max_rss_shmem_bytes;
  std::optional<Bytes> max_process_rss_bytes;
  std::optional<Bytes> max_mapped_bytes;
  std::optional<Bytes> max_page_table_bytes;
  std::optional<Bytes> suggested_memory_bytes;

  std::optional<Count> processes;
  std::optional<Count> threads;
  std::optional<Count> survivors;
  std::optional<Count> oom_kills;
  std::optional<Count> minor_faults;
  std::optional<Count> major_faults;
  std::optional<Count> voluntary_switches;
  std::optional<Count> involuntary_switches;
  std::optional<Bytes> read_bytes;
  std::optional<Bytes> written_bytes;
  std::optional<Bytes> storage_read_bytes;
  std::optional<Bytes> storage_written_bytes;

  std::optional<Count> samples;
  bool detail_complete = false;  // Whether every process was seen from its birth to its end.
  Detail<SeriesPoint> series;
  Detail<ProgramRecord> programs;       // Most CPU first.
  Detail<ProcessRecord> top_processes;  // In order of birth.
  std::optional<Workers> workers;
  ExtraFields extra;
};
JSON_FIELDS(Resources, source, exact, inexact_reasons, notes, cpu_user_seconds, cpu_system_seconds,
            cpu_total_seconds, run_queue_wait_seconds, max_memory_bytes, max_memory_at_seconds,
            max_memory_shared_bytes, max_rss_bytes, max_rss_at_seconds, max_rss_anon_bytes,
            max_rss_file_bytes, max_rss_shmem_bytes, max_process_rss_bytes, max_mapped_bytes,
            max_page_table_bytes, suggested_memory_bytes, processes, threads, survivors, oom_kills,
            minor_faults, major_faults, voluntary_switches, involuntary_switches, read_bytes,
            written_bytes, storage_read_bytes, storage_written_bytes, samples, detail_complete,
            series, programs, top_processes, workers, extra)

// What a run asked of a resource pool, and got.
struct PoolGrant {
  Amounts needs;
  std::vector<std::string> gpus;  // As CUDA_VISIBLE_DEVICES names them.
  Moment asked_at;
  std::optional<Moment> granted_at;
  std::optional<Seconds> wait_seconds;
  ExtraFields extra;

  void grant_at(Moment time);
};
JSON_FIELDS(PoolGrant, needs, gpus, asked_at, granted_at, wait_seconds, extra)

struct JobserverUse {
  Count slots = 0;
  Bytes budget_bytes = 0;
  Count most_jobs = 1;                     // The most that ran at once.
  std::optional<Bytes> largest_job_bytes;  // A sampled figure.
  Seconds withheld_seconds{};              // For how long a free slot was not offered.
  ExtraFields extra;
};
JSON_FIELDS(JobserverUse, slots, budget_bytes, most_jobs, largest_job_bytes, withheld_seconds,
            extra)

struct RunRecord {
  Arguments command;
  std::optional<Outcome> outcome;  // Empty until the run has ended.
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<Limit> limit;        // The limit that ended the tree.
  std::optional<std::string> error;  // Why the command did not start, or was not measured.
  std::optional<Moment> started_at;
  // These two are empty for a run that never started, or whose end is unknown.
  std::optional<Moment> finished_at;
  std::optional<Seconds> duration;
  std::optional<Resources> resources;
  Omittable<PoolGrant> grant;
  Omittable<JobserverUse> jobserver;
  Omittable<bool> expect_met;  // For a job that has `expect`.
  ExtraFields extra;

  // Sets the duration and finished_at.
  void end_after(Seconds elapsed);
  [[nodiscard]] bool has_failed() const {
    return outcome == Outcome::failure || outcome == Outcome::timeout;
  }
  // Such as "exited with status 2". Nothing for a success.
  [[nodiscard]] std::optional<std::string> fail_reason() const;

  // One figure of the resources, if there are any.
  template <typename Figure>
  [[nodiscard]] std::optional<Figure> used(std::optional<Figure> Resources::* figure) const {
    return resources ? *resources.*figure : std::nullopt;
  }
};
JSON_FIELDS(RunRecord, command, outcome, exit_code, signal, limit, error, started_at, finished_at,
            duration, resources, grant, jobserver, expect_met, extra)

// Sets the exit code or the signal of a run or a process.
template <typename Record>
void note_wait_status(Record& record, int wait_status) {
  if (WIFSIGNALED(wait_status))
    record.signal = WTERMSIG(wait_status);
  else
    record.exit_code = WEXITSTATUS(wait_status);
}

// Every record is redacted before it is shown, stored or sent. Until then NULs separate the
// arguments in its processes' commands.
void redact(RunRecord& record, const Redactor& redactor);
void redact(Resources& used, const Redactor& redactor);

}  // namespace tidemark
