#pragma once

#include <functional>
#include <map>
#include <set>

#include "daemon/watchdog/wording.h"
#include "model/job_views.h"
#include "store/ledger/store.h"

namespace tidemark {

// The configuration's entries for the jobs that something else runs.
std::map<JobKey, std::shared_ptr<const JobConfig>> watched_entries(const Config& config);

// Holds every job to the rules of tidemark/watch.h. It subscribes to the Store, which tells it of
// each run, and whose commits save its states and alerts. It is for the Store's thread alone.
class Watchdog final : private StoreSubscriber {
 public:
  using Clock = std::function<Moment()>;
  // The time, CPU and memory that each live run has used so far, by job and run id. An alert about
  // a stuck run quotes them.
  using LiveSizes = std::map<std::pair<JobKey, std::string>, RunSize>;

  // The store must outlive the watchdog.
  static Result<std::unique_ptr<Watchdog>> open(Store& store, Clock clock = wall_clock);
  Watchdog(Store& store, Clock clock) : store_(store), clock_(std::move(clock)) {}

  void configure(const Config& config);

  // Declares a job that something else runs, or changes it. Declarations outlast restarts, and may
  // be repeated. If the job loses its schedule, an open `missed` closes with a recovery. A
  // declaration from outside must have passed read_declaration().
  void declare(const JobKey& key, const Declaration& declaration);
  // Takes the job off the list, and closes all its conditions. Its runs stay.
  void undeclare(const JobKey& key);
  // Deletes all that is known of a job which nothing defines and nothing runs. It commits.
  Status forget(const JobKey& key);
  // Forgives the jobs of that origin their earlier due times, since their starts could not be seen.
  void excuse(Origin origin);

  // These three say whether they changed anything. A run that is open or has ended does not open
  // again. A run that is not `seen` stays open across restarts.
  Result<bool> open_run(const JobKey& key, OpenRun run);
  bool take_back(const JobKey& key, const std::string& run_id);
  // Files a run of a job that something else runs, with all that it printed if that is known.
  // `expect` is judged on that here, and it is redacted and cut to maxOutput.
  Result<bool> file_reported_run(const JobKey& key, Run run,
                                 const std::optional<std::string>& output);

  // Raises an alert that opens no condition. The caller must avoid repeating it.
  void notice(const JobKey& key, const std::string& text);
  // Holds back the job's alerts. An empty `until` ends that, and the next check sends them.
  void silence(const JobKey& key, std::optional<Moment> until);
  // Makes a regression the job's new level. Gives the conditions that this has closed.
  std::vector<Condition> accept(const JobKey& key);
  // Looks for what is missed or stuck, and now and then prunes by age.
  void check(LiveSizes live = {});

  [[nodiscard]] const std::map<JobKey, WatchedJob>& jobs() const { return jobs_; }
  [[nodiscard]] const WatchedJob* find(const JobKey& key) const;
  // The job that a name means: one that is defined, or else one that has run.
  [[nodiscard]] std::optional<JobKey> resolve(uid_t owner, const std::string& name) const;
  [[nodiscard]] Moment now() const { return clock_(); }
  [[nodiscard]] Store& store() const { return store_; }

 private:
  bool make_room_for(const JobKey& key) override;
  void run_refused(const StoredRun& run) override { take_back(run.job, run.run.run_id); }
  void run_filed(const StoredRun& run) override;
  void state_changed(const JobKey& key, const JobState& state) override;
  void pruned(Moment before) override;
  [[nodiscard]] bool has_unsaved() const override { return must_commit_; }
  Status save(Database& database, bool everything) override;
  void saved() override;

  WatchedJob& job_for(const JobKey& key);
  [[nodiscard]] std::shared_ptr<const JobConfig> defaults_for(const JobKey& key) const;
  void apply(const JobKey& key, WatchedJob& job, std::shared_ptr<const JobConfig> config);
  void retire(const JobKey& key, WatchedJob& job);
  void post_reports(const WatchedJob& job, const StoredRun& run);
  void changed(const JobKey& key, WatchedJob& job, const StoredRun* ended = nullptr);
  RunFacts facts_about(const JobKey& key, const std::string& run_id, const StoredRun* ended);
  void raise(const JobKey& key, const WatchedJob& job, const AlertText& text, const RunFacts& run);

  Store& store_;
  Clock clock_;
  std::map<JobKey, WatchedJob> jobs_;
  std::shared_ptr<const JobConfig> defaults_ = std::make_shared<const JobConfig>();
  uid_t self_ = geteuid();
  LiveSizes live_;  // During a check.

  // What the next commit stores.
  std::set<JobKey> unsaved_;
  std::set<JobKey> unsaved_baselines_;
  std::vector<Alert> alerts_;
  std::optional<Moment> prune_before_;
  bool must_commit_ = false;
};

std::vector<OpenCondition> describe_conditions(const WatchedJob& job);
// Gives nothing unless the job is silenced now.
std::optional<Moment> silenced_until(const WatchedJob& job, Moment now);

// The watchdog's operations, which the daemon and `agent check` both carry out.
Result<AlertList> list_alerts(Watchdog& watchdog, AlertQuery query);
Result<JobChange> silence_job(Watchdog& watchdog, const SilenceRequest& request);
Result<JobChange> unsilence_job(Watchdog& watchdog, const JobQuery& query);
Result<JobChange> accept_level(Watchdog& watchdog, const JobQuery& query);
Result<JobChange> forget_job(Watchdog& watchdog, const JobQuery& query);

}  // namespace tidemark
