// Which jobs there are, the passing of time, and storing. Their runs are in watchdog_runs.cpp.
#include "daemon/watchdog/watchdog.h"

#include <unistd.h>

#include "base/identity.h"
#include "base/text.h"
#include "config/dag.h"
#include "daemon/watchdog/watched_job.h"

namespace tidemark {
namespace {

Expectation expectation_of(const WatchedJob& job) {
  const JobConfig& config = *job.config;
  if (job.declaration)
    return read_declaration(*job.declaration, config.watch).value_or(Expectation{config.watch});
  Expectation expected{config.watch};
  expected.rules.grace += config.jitter;
  if (job.has_entry && config.enabled && !job.paused) expected.schedule = config.schedule;
  return expected;
}

}  // namespace

std::map<JobKey, std::shared_ptr<const JobConfig>> watched_entries(const Config& config) {
  std::map<JobKey, std::shared_ptr<const JobConfig>> entries;
  for (const auto& [owner, job] : config.watched) entries[{owner, Origin::cli, job->name}] = job;
  if (config.host_cron)
    for (const auto& [owner, job] : *config.host_cron)
      entries[{owner, Origin::cron, job->name}] = job;
  return entries;
}

Result<std::unique_ptr<Watchdog>> Watchdog::open(Store& store, Clock clock) {
  auto watchdog = std::make_unique<Watchdog>(store, std::move(clock));
  watchdog->jobs_ = TRY(load_watches(store.database()));
  for (auto& [key, job] : watchdog->jobs_) {
    job.config = watchdog->defaults_;
    job.expected = expectation_of(job);
  }
  for (const auto& [key, history] : store.ledger().jobs())
    if (history.state.paused) watchdog->job_for(key).paused = true;
  store.subscribe(*watchdog);
  return watchdog;
}

const WatchedJob* Watchdog::find(const JobKey& key) const {
  const auto found = jobs_.find(key);
  return found == jobs_.end() ? nullptr : &found->second;
}

std::optional<JobKey> Watchdog::resolve(uid_t owner, const std::string& name) const {
  std::optional<JobKey> past;
  for (std::size_t origin = 0; origin < kEnumerators<Origin>; ++origin) {
    JobKey key{owner, static_cast<Origin>(origin), name};
    const WatchedJob* job = find(key);
    if (job != nullptr && job->is_defined()) return key;
    const bool has_run = store_.ledger().jobs().contains(key) ||
                         (job != nullptr && (!job->state.running.empty() || job->state.awaited));
    if (has_run && (!past || key.origin == Origin::cli)) past = std::move(key);
  }
  return past;
}

// Other users' jobs are held to the built-in rules, and set off no reporter of ours.
std::shared_ptr<const JobConfig> Watchdog::defaults_for(const JobKey& key) const {
  static const auto kBuiltIn = std::make_shared<const JobConfig>();
  return key.owner == self_ ? defaults_ : kBuiltIn;
}

WatchedJob& Watchdog::job_for(const JobKey& key) {
  WatchedJob& job = jobs_[key];
  if (!job.config) apply(key, job, defaults_for(key));
  return job;
}

void Watchdog::apply(const JobKey& key, WatchedJob& job, std::shared_ptr<const JobConfig> config) {
  job.config = std::move(config);
  job.expected = expectation_of(job);
  const auto& schedule = job.expected.schedule;
  const std::string timing = schedule ? schedule->text() + ' ' + schedule->zone() : "";
  if (std::exchange(job.timing, timing) == timing) return;
  reschedule(job.state, job.expected, now());
  changed(key, job);
}

// Its recovery goes to the reporters that it had.
void Watchdog::retire(const JobKey& key, WatchedJob& job) {
  if (!job.state.open.empty() || !job.state.mended.empty()) {
    close_all(job.state);
    changed(key, job);
  }
  apply(key, job, job.has_entry ? job.config : defaults_for(key));
}

void Watchdog::configure(const Config& config) {
  defaults_ = config.defaults;
  auto entries = watched_entries(config);
  for (const auto& job : config.jobs) entries[{geteuid(), Origin::config, job->name}] = job;
  for (const auto& dag : config.dags)
    entries[{geteuid(), Origin::dag, dag->job.name}] = {dag, &dag->job};
  for (auto& [key, job] : jobs_) {
    if (entries.contains(key)) continue;
    const bool had_entry = std::exchange(job.has_entry, false);
    if ((had_entry && !job.declaration) || key.origin == Origin::config ||
        key.origin == Origin::dag)
      retire(key, job);
    else
      apply(key, job, defaults_for(key));
  }
  for (auto& [key, entry] : entries) {
    WatchedJob& job = jobs_[key];
    job.has_entry = true;
    apply(key, job, std::move(entry));
  }
}

void Watchdog::state_changed(const JobKey& key, const JobState& state) {
  WatchedJob& job = job_for(key);
  if (std::exchange(job.paused, state.paused) != state.paused) apply(key, job, job.config);
}

void Watchdog::declare(const JobKey& key, const Declaration& declaration) {
  if (const WatchedJob* known = find(key); known != nullptr && known->declaration == declaration)
    return;
  WatchedJob& job = job_for(key);
  job.declaration = declaration;
  apply(key, job, job.config);
  changed(key, job);
}

void Watchdog::undeclare(const JobKey& key) {
  const auto found = jobs_.find(key);
  if (found == jobs_.end() || !found->second.declaration) return;
  found->second.declaration.reset();
  found->second.state.running.clear();
  retire(key, found->second);
  changed(key, found->second);
}

Status Watchdog::forget(const JobKey& key) {
  retire(key, job_for(key));
  TRY(store_.forget(key, [&] { return delete_watch(store_.database(), key); }));
  jobs_.erase(key);
  return {};
}

void Watchdog::excuse(Origin origin) {
  for (auto& [key, job] : jobs_)
    if (key.origin == origin) {
      reschedule(job.state, job.expected, now());
      changed(key, job);
    }
}

void Watchdog::notice(const JobKey& key, const std::string& text) {
  raise(key, job_for(key), AlertText::notice(text), {});
}

void Watchdog::silence(const JobKey& key, std::optional<Moment> until) {
  WatchedJob& job = job_for(key);
  job.state.silenced_until = until.value_or(Moment());
  unsaved_.insert(key);
  must_commit_ = true;
}

std::vector<Condition> Watchdog::accept(const JobKey& key) {
  WatchedJob& job = job_for(key);
  std::vector<Condition> accepted = accept_regression(job.state);
  if (accepted.empty()) return accepted;
  unsaved_baselines_.insert(key);
  if (job.state.recovery_is_due && !job.state.is_silenced(now())) {
    AlertText text =
        AlertText::recovery(take_alerts(job.state, now()).recovered_from, job.expected);
    text.detail += ", as its new level was accepted";
    raise(key, job, text, {});
  }
  changed(key, job);
  return accepted;
}

void Watchdog::check(LiveSizes live) {
  live_ = std::move(live);
  const Moment time = now();
  for (auto& [key, job] : jobs_) {
    WatchState& state = job.state;
    const bool silence_ended = state.silenced_until && !state.is_silenced(time);
    if (silence_ended) state.silenced_until.reset();
    if (check_time(state, job.expected, time) || silence_ended) changed(key, job);
  }
  live_.clear();
  store_.prune(time);
  must_commit_ |= !unsaved_.empty();
}

void Watchdog::pruned(Moment before) {
  prune_before_ = before;
  // A name that was tried once and failed has no next run to recover with.
  for (auto& [key, job] : jobs_)
    if (WatchState& state = job.state; !job.is_defined() && !state.open.empty() &&
                                       state.running.empty() &&
                                       state.latest_start < prune_before_) {
      state.open.clear();
      state.mended.clear();
      unsaved_.insert(key);
    }
}

void Watchdog::changed(const JobKey& key, WatchedJob& job, const StoredRun* ended) {
  unsaved_.insert(key);
  must_commit_ = true;
  const Alerts alerts = take_alerts(job.state, now());
  if (!alerts.recovered_from.empty()) {
    const RunFacts run = facts_about(key, ended != nullptr ? ended->run.run_id : "", ended);
    raise(key, job, AlertText::recovery(alerts.recovered_from, job.expected), run);
  }
  for (const Symptom& symptom : alerts.opened) {
    const RunFacts run = facts_about(key, symptom.run_id, ended);
    raise(key, job, AlertText::opening(symptom, job, run), run);
  }
}

void Watchdog::raise(const JobKey& key, const WatchedJob& job, const AlertText& text,
                     const RunFacts& run) {
  const Moment time = now();
  const std::string id = new_ordered_id(time);
  alerts_.push_back({{key.name, key.owner, key.origin},
                     id,
                     time,
                     text.alert,
                     text.detail,
                     text.recovered_from,
                     run.size()});
  must_commit_ = true;
  store_.outbox().post(
      {.job = key,
       .event = ReportEvent::alert,
       .alert_id = id,
       .posted_at = time,
       .config = job.config},
      [&] {
        Report report = run.report(key, ReportEvent::alert);
        report.alert = ReportedAlert{
            text.alert, id, time, text.detail, text.summary(run), join(text.recovered_from)};
        return report;
      });
}

Status Watchdog::save(Database& database, bool everything) {
  if (everything)
    for (const auto& [key, job] : jobs_) {
      unsaved_.insert(key);
      unsaved_baselines_.insert(key);
    }
  for (const JobKey& key : unsaved_) TRY(save_watch(database, key, jobs_.at(key)));
  for (const JobKey& key : unsaved_baselines_) TRY(save_baseline(database, key, jobs_.at(key)));
  for (const Alert& alert : alerts_) TRY(save_alert(database, alert));
  return prune_before_ ? prune_alerts(database, *prune_before_) : Status();
}

void Watchdog::saved() {
  alerts_ = std::vector<Alert>();
  unsaved_.clear();
  unsaved_baselines_.clear();
  prune_before_.reset();
  must_commit_ = false;
}

}  // namespace tidemark
