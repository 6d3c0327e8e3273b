// The ledger, the outbox, and the transaction that joins them.
//
// A change takes effect in memory at once. commit() then writes the runs, the jobs' states, the
// outbox and the subscribers' tables in one transaction, or keeps them all for the next.
// It is for one thread: in the daemon, reach it through the StoreThread.
#pragma once

#include "store/ledger/ledger.h"
#include "store/ledger/outbox.h"

namespace tidemark {

// Follows what is filed, and keeps tables of its own in the same transaction.
class StoreSubscriber {
 public:
  virtual ~StoreSubscriber() = default;

  // Called when the quota allows the job's owner no more jobs. The subscriber may forget one of the
  // owner's other jobs, and says whether it did.
  virtual bool make_room_for(const JobKey& job) = 0;
  virtual void run_refused(const StoredRun& run) = 0;
  // Called once for each new run, before the ledger has it.
  virtual void run_filed(const StoredRun& run) = 0;
  virtual void state_changed(const JobKey& job, const JobState& state) = 0;
  // What is older than that time goes with the next commit.
  virtual void pruned(Moment before) = 0;

  [[nodiscard]] virtual bool has_unsaved() const = 0;
  // Called within the transaction. After a rebuild of the ledger, `everything` must be written.
  virtual Status save(Database& database, bool everything) = 0;
  // Called when the transaction has been committed.
  virtual void saved() = 0;
};

class Store {
 public:
  static Result<std::unique_ptr<Store>> open(const std::string& path);
  explicit Store(Ledger ledger) : ledger_(std::move(ledger)) {}

  // The subscriber must outlast every later call.
  void subscribe(StoreSubscriber& subscriber) { subscribers_.push_back(&subscriber); }
  void configure(const Config& config);

  // Says whether the run is new. Its output must have been redacted.
  Result<bool> file(StoredRun run);
  Result<bool> has_run(const JobKey& job, const std::string& run_id);
  // Whether the quota allows the job, once the subscribers have made what room they can.
  bool find_room_for(const JobKey& job);
  void set_state(const JobKey& job, const JobState& state);
  // Drops what is older than state.retention, if that has not been done lately.
  void prune(Moment now);
  // Commits, and then deletes the job with its runs. `also` writes more in that transaction.
  Status forget(const JobKey& job, const std::function<Status()>& also);

  [[nodiscard]] bool must_commit() const;
  Status commit();

  [[nodiscard]] Seconds max_age() const { return max_age_; }
  [[nodiscard]] std::size_t unwritten_runs() const { return runs_.size(); }
  Ledger& ledger() { return ledger_; }
  Database& database() { return ledger_.database(); }
  Outbox& outbox() { return outbox_; }

 private:
  Status write();

  Ledger ledger_;
  Outbox outbox_;
  std::vector<StoreSubscriber*> subscribers_;
  Retention retention_{.exempt = geteuid()};
  Seconds max_age_ = Config().retention;
  Moment pruned_at_;

  // What the next commit writes.
  std::vector<StoredRun> runs_;
  std::map<JobKey, JobState> states_;
  std::optional<Moment> prune_before_;
  bool was_rebuilt_ = false;
};

}  // namespace tidemark
