#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/scalars.h"
#include "store/ledger/database.h"
#include "store/ledger/job_history.h"
#include "store/ledger/ledger_file.h"

namespace tidemark {

// A run as the ledger stores it: in parts, so that a list of runs reads little.
struct RunParts {
  Encoded<Run> summary;
  RawJson series;
  RawJson lists;  // Of programs and processes.
};

// A run on its way into the ledger.
struct StoredRun {
  JobKey job;
  Run run;  // Of its lists, only the programs are left.
  RunParts parts;
  KeptOutput output;

  static StoredRun of(JobKey job, Run run, KeptOutput output);
};

// The figures of a run that its job's statistics need.
struct RunBrief {
  std::optional<Outcome> outcome;
  std::optional<Figure> duration;
  std::optional<Figure> cpu_seconds;
  std::optional<Figure> max_memory_bytes;
  std::optional<Figure> max_rss_bytes;
};
JSON_ROW(RunBrief, outcome, duration, cpu_seconds, max_memory_bytes, max_rss_bytes)

struct ListedRun {
  Encoded<Run> summary;
  RawJson series;  // Set if the series was asked for.
  RunBrief brief;  // Set if the series was not asked for.
};

struct OutputOfRun {
  std::string run_id;
  KeptOutput output;
};

// A job's owner, origin and name as a statement's first parameters, and as a row's first columns.
Database::Row key_parameters(const JobKey& job, const Database::Row& more = {});
JobKey key_in(const Database::Row& row);

struct Retention {
  std::size_t runs_a_job = 1000;
  // These two bind everyone but `exempt`.
  std::size_t jobs_a_user = 100;  // Of each origin.
  Bytes bytes_a_user = ~Bytes();
  uid_t exempt = 0;
};

// The durable history of all jobs, for one thread.
class Ledger {
 public:
  static constexpr std::int64_t kAlwaysKept = 20;

  static Result<Ledger> open(const std::string& path);
  [[nodiscard]] bool is_damaged() const { return file_.is_damaged(); }
  // Sets the file aside, and goes on with what can be read of it, and with the totals in memory.
  Status rebuild();

  [[nodiscard]] const std::map<JobKey, JobHistory>& jobs() const { return jobs_; }
  [[nodiscard]] bool has_room_for(const JobKey& job, const Retention& retention) const;

  // Stores all or nothing, durably. A run that is stored already changes nothing.
  // `also` writes more in the same transaction.
  Status store(const std::vector<StoredRun>& runs, const std::map<JobKey, JobState>& states,
               const Retention& retention, const std::function<Status()>& also = {});
  Result<bool> has_run(const JobKey& job, const std::string& run_id);
  // Spares each job's newest kAlwaysKept.
  Status prune_older_than(double unix_time);
  // Deletes the job with its runs and totals. `also` writes more in the same transaction.
  Status forget(const JobKey& job, const std::function<Status()>& also);
  // Moves SQLite's log into the ledger's own file, which is then whole by itself.
  Status checkpoint() { return database().run_script("PRAGMA wal_checkpoint(TRUNCATE)"); }

  // Gives the newest `limit` runs, oldest first.
  Result<std::vector<ListedRun>> list_runs(const JobKey& job, std::size_t limit,
                                           bool with_series = false);
  // Gives the whole record of that run, or of the newest.
  Result<std::optional<Run>> find_run(const JobKey& job, const std::optional<std::string>& run_id);
  // Gives the output of that run, or of the newest run that has any.
  Result<std::optional<OutputOfRun>> output(const JobKey& job,
                                            const std::optional<std::string>& run_id);

  // For the tables that features keep.
  Database& database() { return file_.database(); }

  // Says whether this is the first call since the host booted.
  Result<bool> note_boot(const std::string& boot_id);

 private:
  explicit Ledger(LedgerFile file) : file_(std::move(file)) {}
  Result<std::int64_t> save_job(const JobKey& job, const JobHistory& history);
  Status insert(const StoredRun& run, JobHistory& history, const Retention& retention);
  Status prune_user(uid_t owner, Bytes most);

  LedgerFile file_;
  std::map<JobKey, JobHistory> jobs_;
};

}  // namespace tidemark
