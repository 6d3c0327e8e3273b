#include "daemon/watchdog/watchdog.h"

#include "base/identity.h"
#include "config/dag.h"
#include "exec/output/output_capture.h"

namespace tidemark {
namespace {

// When a job has this many open runs, those that were written off make room.
constexpr std::size_t kMostOpenRuns = 1000;
constexpr Bytes kMostMailedOutput = kMiB;  // The report passes through the daemon's loop as JSON.

Expectation expectation_of(const WatchedJob& job) {
  const JobConfig& config = *job.config;
  if (job.declaration)
    return read_declaration(*job.declaration, config.watch).value_or(Expectation{config.watch});
  Expectation expected{config.watch};
  expected.rules.grace += config.jitter;
  if (job.has_entry && config.enabled && !job.paused) expected.schedule = config.schedule;
  return expected;
}

EndedRun as_ended(const Run& run) {
  const auto count = [](std::optional<Seconds> time) {
    return time ? std::optional(time->count()) : std::nullopt;
  };
  return {run.run_id,
          *run.outcome,
          *run.started_at,
          {count(run.duration), count(run.used(&Resources::cpu_total_seconds)),
           run.used(&Resources::max_memory_bytes)},
          run.expect_met == false};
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

// Closes the job's conditions first, so that the recovery goes to the reporters that it had.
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

// A crontab's lines come and go, so of those that are gone, the one that ran longest ago gives way.
bool Watchdog::make_room_for(const JobKey& key) {
  if (key.origin != Origin::cron) return false;
  std::map<double, JobKey> gone;
  for (const auto& [other, history] : store_.ledger().jobs())
    if (const WatchedJob* job = other.owner == key.owner ? find(other) : nullptr;
        job != nullptr && other.origin == key.origin && !job->is_defined())
      gone.emplace(history.totals.last.started_at, other);
  return !gone.empty() && forget(gone.begin()->second).has_value();
}

Result<bool> Watchdog::open_run(const JobKey& key, OpenRun run) {
  if (!store_.find_room_for(key) || TRY(store_.has_run(key, run.id))) return false;
  WatchedJob& job = job_for(key);
  WatchState& state = job.state;
  if (std::ranges::count(state.running, run.id, &OpenRun::id) > 0) return false;
  const bool seen = run.seen;
  if (!seen && state.running.size() >= kMostOpenRuns &&
      std::erase_if(state.running, std::mem_fn(&OpenRun::written_off)) == 0)
    return fail(ErrorKind::conflict, "{} has {} runs open already", key.name, kMostOpenRuns);
  const std::size_t conditions = state.open.size();
  note_start(state, job.expected, std::move(run));
  // The start of a run that we measure gets no commit of its own, since that would delay its end.
  if (seen && state.open.size() == conditions)
    unsaved_.insert(key);
  else
    changed(key, job);
  return true;
}

bool Watchdog::take_back(const JobKey& key, const std::string& run_id) {
  const auto found = jobs_.find(key);
  if (found == jobs_.end()) return false;
  WatchedJob& job = found->second;
  if (!tidemark::take_back(job.state, job.expected, run_id, now())) return false;
  changed(key, job);
  return true;
}

void Watchdog::run_filed(const StoredRun& run) {
  const JobKey& key = run.job;
  WatchedJob& job = job_for(key);
  if (job.has_entry && is_started_by_us(key.origin)) post_reports(job, run);
  EndedRun ended = as_ended(run.run);
  ended.lacks_expected &= job.expected.rules.expect.has_value();
  // A cron job is interrupted when the daemon stops watching, which says nothing of the job.
  if (key.origin == Origin::cron && ended.outcome == Outcome::interrupted)
    ended.outcome = Outcome::cancelled;
  note_end(job.state, job.expected, ended, now());
  if (ended.outcome == Outcome::success) unsaved_baselines_.insert(key);
  changed(key, job, &run);
}

Result<bool> Watchdog::file_reported_run(const JobKey& key, Run run,
                                         const std::optional<std::string>& output) {
  const WatchedJob& job = job_for(key);
  const Redactor redactor = job.config->redactor();
  redact(run, redactor);
  KeptOutput kept;
  if (output) {
    if (const auto& expected = job.expected.rules.expect)
      run.expect_met = output->find(*expected) != std::string::npos;
    BoundedText text(job.config->max_output);
    text.append(*output);
    kept = {text.text(redactor), "", text.dropped()};
  }
  return store_.file(StoredRun::of(key, std::move(run), kept));
}

void Watchdog::post_reports(const WatchedJob& job, const StoredRun& run) {
  const auto post = [&](ReportEvent event, const std::function<Report()>& report) {
    store_.outbox().post({.job = run.job, .event = event, .posted_at = now(), .config = job.config},
                         report);
  };
  const auto report = [&](ReportEvent event) {
    post(event, [&] { return facts_about(run.job, run.run.run_id, &run).report(run.job, event); });
  };
  if (run.run.outcome == Outcome::success) report(ReportEvent::success);
  if (run.run.has_failed()) {
    report(ReportEvent::failure);
    if (!job.config->retry_delay(run.run.attempt, job.paused))
      report(ReportEvent::permanent_failure);
  }
  if (job.config->mail_output_to.empty()) return;
  BoundedText text(kMostMailedOutput);
  text.append(run.output.out());
  text.append(run.output.err());
  if (text.seen() > 0)
    post(ReportEvent::output,
         [&] { return Report{.event = ReportEvent::output, .text = text.text()}; });
}

RunFacts Watchdog::facts_about(const JobKey& key, const std::string& run_id,
                               const StoredRun* ended) {
  if (run_id.empty()) return {};
  if (const auto live = live_.find({key, run_id}); live != live_.end())
    return RunFacts::so_far(run_id, live->second);
  RunFacts facts;
  Ledger& ledger = store_.ledger();
  if (ended != nullptr && ended->run.run_id == run_id)
    facts = RunFacts::of(ended->run, ended->output);
  else if (const auto found = ledger.find_run(key, run_id).value_or(std::nullopt))
    facts = RunFacts::of(
        *found, ledger.output(key, run_id).value_or(std::nullopt).value_or(OutputOfRun()).output);
  // The run may have been stored before its job had those secrets.
  if (facts.run) redact(*facts.run, jobs_.at(key).config->redactor());
  return facts;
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
                                       state.running.empty() && state.latest_start < before) {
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
  const AlertSubject subject{key.name, key.owner, key.origin};
  alerts_.push_back({subject, id, time, text.alert, text.detail, text.recovered_from, run.size()});
  must_commit_ = true;
  const auto make_report = [&] {
    Report report = run.report(key, ReportEvent::alert);
    report.alert = ReportedAlert{
        text.alert, id, time, text.detail, text.summary(run), join(text.recovered_from)};
    return report;
  };
  store_.outbox().post({.job = key,
                        .event = ReportEvent::alert,
                        .alert_id = id,
                        .posted_at = time,
                        .config = job.config},
                       make_report);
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
