#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/json.h"
#include "model/kept_output.h"
#include "store/ledger/database.h"
#include "store/ledger/job_history.h"
#include "store/ledger/ledger_file.h"

namespace tidemark {

// A run as it is stored. Its record is JSON text, in parts so that a list of runs reads little.
struct StoredRun {
  JobKey job;
  RunFigures figures;
  std::string summary;  // The record, less the following.
  std::string series;
  std::string lists;  // Of programs and processes.
  KeptOutput output;

  // `record` may come from any user, so each figure is checked.
  static Result<StoredRun> from(JobKey job, Json record, KeptOutput output);
};

// Whether it has the least that a stored run needs, but for its id.
bool is_run_record(const Json& record);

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

  // All or nothing, and durable on return. A run that is stored already changes nothing.
  // Gives, for each run, whether it was new. `also` writes more in the same transaction.
  Result<std::vector<bool>> store(const std::vector<StoredRun>& runs,
                                  const std::map<JobKey, JobState>& states,
                                  const Retention& retention,
                                  const std::function<Status()>& also = {});
  Result<bool> has_run(const JobKey& job, const std::string& run_id);
  // Spares each job's newest kAlwaysKept.
  Status prune_older_than(double unix_time);
  // With its runs and totals. `also` writes more in the same transaction.
  Status forget(const JobKey& job, const std::function<Status()>& also);
  // Moves SQLite's log into the ledger's own file, which is then whole by itself.
  Status checkpoint() { return database().run_script("PRAGMA wal_checkpoint(TRUNCATE)"); }

  enum class Parts : std::uint8_t { summary, with_series, whole };
  // The newest `limit`, oldest first; or only the run of that id.
  Result<Json> runs(const JobKey& job, Parts parts, std::size_t limit,
                    const std::optional<std::string>& run_id = {});
  // Of that run, or of the newest that has any.
  Result<std::optional<OutputOfRun>> output(const JobKey& job,
                                            const std::optional<std::string>& run_id);

  // For the tables that features keep.
  Database& database() { return file_.database(); }

  // Says whether this is the first call since the host booted.
  Result<bool> note_boot(const std::string& boot_id);

 private:
  explicit Ledger(LedgerFile file) : file_(std::move(file)) {}
  Status load();
  Result<std::int64_t> save_job(const JobKey& job, const JobHistory& history);
  Result<bool> insert(const StoredRun& run, JobHistory& history, const Retention& retention);
  Status prune_user(uid_t owner, Bytes most);

  LedgerFile file_;
  std::map<JobKey, JobHistory> jobs_;
};

}  // namespace tidemark
