#pragma once

#include <functional>
#include <map>
#include <set>

#include "daemon/watchdog/outbox.h"
#include "daemon/watchdog/run_facts.h"
#include "daemon/watchdog/watch_tables.h"
#include "daemon/watchdog/wording.h"
#include "store/ledger/ledger.h"

namespace tidemark {

// The configuration's entries for the jobs that something else runs.
std::map<JobKey, std::shared_ptr<const JobConfig>> watched_entries(const Config& config);

// Holds every job to the rules of tidemark/watch.h, and files its runs. It is for the ledger's
// thread alone: in the daemon, reach it through Archive::change and Archive::consult.
//
// A change takes effect in memory at once. commit() then stores the runs, the states, the alerts
// and their letters in one transaction, or keeps them for the next.
class Watchdog {
 public:
  using Clock = std::function<Moment()>;
  // What our own live runs have taken so far, for an alert that one is stuck.
  using LiveSizes = std::map<std::pair<JobKey, std::string>, RunSize>;
  // Of one job. Past it, those that were written off make room.
  static constexpr std::size_t kMostOpenRuns = 1000;

  static Result<Watchdog> open(Ledger ledger, Clock clock = std::chrono::system_clock::now);

  void configure(const Config& config);
  void set_state(const JobKey& key, const JobState& state);

  // Declares a job that something else runs, or changes it. It is kept across restarts. Saying the
  // same again changes nothing. Declared without its schedule, an open missed closes with a
  // recovery. One that comes from outside must have passed validate().
  void declare(const JobKey& key, const Declaration& declaration);
  static Status validate(const Declaration& declaration);
  // It is no longer listed, and all its conditions close. Its runs stay.
  void undeclare(const JobKey& key);
  // Deletes all that is known of a job which nothing defines and nothing runs. It commits.
  Status forget(const JobKey& key);
  // For jobs whose starts could not be seen until now: none is missed for an earlier due time.
  void excuse(Origin origin);

  // Each says whether it changed anything. A run that is open or ended already does not open again.
  // One that is not `seen` stays open across restarts.
  Result<bool> open_run(const JobKey& key, OpenRun run);
  bool take_back(const JobKey& key, const std::string& run_id);
  // Files and judges a run, opened or not, and posts its reports. Its output is redacted already.
  Result<bool> end_run(StoredRun run);
  // The same for a record with a run_id, and all that the run printed, if that is known: here
  // `expect` is judged on it, and it is redacted and cut to maxOutput.
  Result<bool> end_reported_run(const JobKey& key, Json record,
                                const std::optional<std::string>& output);
  Result<bool> has_ended(const JobKey& key, const std::string& run_id);

  // An alert that opens no condition. The caller sees to it that it is said once.
  void notice(const JobKey& key, const std::string& text);
  // With no time, it ends a silence. What was held back is told at the next check.
  void silence(const JobKey& key, std::optional<Moment> until);
  // Makes a regression the job's new level. Gives the conditions that this has closed.
  std::vector<Condition> accept(const JobKey& key);
  // Looks for what is missed or stuck, and now and then prunes by age.
  void check(LiveSizes live = {});

  [[nodiscard]] bool must_commit() const {
    return must_commit_ || outbox_.has_unsaved() || ledger_.is_damaged();
  }
  Status commit();

  [[nodiscard]] const std::map<JobKey, WatchedJob>& jobs() const { return jobs_; }
  [[nodiscard]] const WatchedJob* find(const JobKey& key) const;
  // The job that a name means: one that is defined, or else one that has run.
  [[nodiscard]] std::optional<JobKey> resolve(uid_t owner, const std::string& name) const;
  [[nodiscard]] const Retention& retention() const { return retention_; }
  [[nodiscard]] Seconds max_age() const { return max_age_; }
  [[nodiscard]] std::size_t unwritten_runs() const { return runs_.size(); }
  [[nodiscard]] Moment now() const { return clock_(); }
  Ledger& ledger() { return ledger_; }
  Outbox& outbox() { return outbox_; }

 private:
  Watchdog(Ledger ledger, Clock clock) : ledger_(std::move(ledger)), clock_(std::move(clock)) {}

  WatchedJob& job_for(const JobKey& key);
  [[nodiscard]] std::shared_ptr<const JobConfig> defaults_for(const JobKey& key) const;
  void apply(const JobKey& key, WatchedJob& job, std::shared_ptr<const JobConfig> config);
  void retire(const JobKey& key, WatchedJob& job);
  bool find_room(const JobKey& key);
  void post_reports(const WatchedJob& job, const StoredRun& run, const Json& summary);
  void changed(const JobKey& key, WatchedJob& job, const StoredRun* ended = nullptr);
  RunFacts facts_about(const JobKey& key, const std::string& run_id, const StoredRun* ended);
  void raise(const JobKey& key, const WatchedJob& job, const AlertText& text, const RunFacts& run);
  void prune(Moment time);
  Status save();
  Status rebuild_ledger();

  Ledger ledger_;
  Clock clock_;
  Outbox outbox_;
  std::map<JobKey, WatchedJob> jobs_;
  std::shared_ptr<const JobConfig> defaults_ = std::make_shared<const JobConfig>();
  Retention retention_;
  Seconds max_age_ = Config().retention;
  Moment pruned_at_;
  LiveSizes live_;  // During a check.

  // What the next commit stores.
  std::vector<StoredRun> runs_;
  std::map<JobKey, JobState> states_;
  std::set<JobKey> unsaved_;
  std::set<JobKey> unsaved_baselines_;
  std::vector<StoredAlert> alerts_;
  std::optional<Moment> prune_before_;
  bool must_commit_ = false;
};

}  // namespace tidemark
