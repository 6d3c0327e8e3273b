// What the watchdog does as runs open and end.
#include <algorithm>

#include "base/units.h"
#include "daemon/watchdog/watchdog.h"
#include "exec/output/output_capture.h"

namespace tidemark {
namespace {

constexpr Bytes kMostMailedOutput = kMiB;  // The letter passes through the daemon's loop as JSON.

}  // namespace

Result<bool> Watchdog::has_ended(const JobKey& key, const std::string& run_id) {
  const auto is_it = [&](const StoredRun& run) {
    return run.figures.run_id == run_id && run.job == key;
  };
  return std::ranges::any_of(runs_, is_it) ? true : ledger_.has_run(key, run_id);
}

// A crontab's lines come and go, so of those that are gone, the one that ran longest ago gives way.
bool Watchdog::find_room(const JobKey& key) {
  if (ledger_.has_room_for(key, retention_)) return true;
  if (key.origin != Origin::cron) return false;
  std::map<double, JobKey> gone;
  for (const auto& [other, history] : ledger_.jobs())
    if (const WatchedJob* job = other.owner == key.owner ? find(other) : nullptr;
        job != nullptr && other.origin == key.origin && !job->is_defined())
      gone.emplace(history.totals.last.started_at, other);
  return !gone.empty() && forget(gone.begin()->second).has_value();
}

Result<bool> Watchdog::open_run(const JobKey& key, OpenRun run) {
  if (!find_room(key) || TRY(has_ended(key, run.id))) return false;
  WatchedJob& job = job_for(key);
  WatchState& state = job.state;
  if (std::ranges::count(state.running, run.id, &OpenRun::id) > 0) return false;
  const bool seen = run.seen;
  if (!seen && state.running.size() >= kMostOpenRuns &&
      std::erase_if(state.running, std::mem_fn(&OpenRun::written_off)) == 0)
    return fail("{} has {} runs open already", key.name, kMostOpenRuns);
  const std::size_t conditions = state.open.size();
  note_start(state, job.expected, std::move(run));
  // The start of one that we see is not worth a write of its own, which its end would wait for.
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

Result<bool> Watchdog::end_run(StoredRun run) {
  const JobKey& key = run.job;
  if (!find_room(key)) {
    take_back(key, run.figures.run_id);
    return fail("you have {} jobs, which is userQuota.jobs; free a name with 'agent forget JOB'",
                retention_.jobs_a_user);
  }
  // A ledger that cannot be read now will tell a twin when it can be written.
  if (has_ended(key, run.figures.run_id).value_or(false)) return false;
  WatchedJob& job = job_for(key);
  const Json summary = Json::parse(run.summary);
  if (job.has_entry && is_started_by_us(key.origin)) post_reports(job, run, summary);
  EndedRun ended = as_ended(run, summary);
  ended.lacks_expected &= job.expected.rules.expect.has_value();
  // It was we who stopped, which says nothing of the job.
  if (key.origin == Origin::cron && ended.outcome == Outcome::interrupted)
    ended.outcome = Outcome::cancelled;
  note_end(job.state, job.expected, ended, now());
  if (ended.outcome == Outcome::success) unsaved_baselines_.insert(key);
  changed(key, job, &run);
  runs_.push_back(std::move(run));
  return true;
}

Result<bool> Watchdog::end_reported_run(const JobKey& key, Json record,
                                        const std::optional<std::string>& output) {
  if (!record.is_object()) return fail("that is not a run record");
  const WatchedJob& job = job_for(key);
  const Redactor redactor = job.config->redactor();
  redact_record(record, redactor);
  KeptOutput kept;
  if (output) {
    if (const auto& expected = job.expected.rules.expect)
      record["expect_met"] = output->find(*expected) != std::string::npos;
    BoundedText text(job.config->max_output);
    text.append(*output);
    kept = {text.text(redactor), "", text.dropped()};
  }
  return end_run(TRY(StoredRun::from(key, std::move(record), kept)));
}

void Watchdog::post_reports(const WatchedJob& job, const StoredRun& run, const Json& summary) {
  const JobConfig& config = *job.config;
  const auto post = [&](const char* event, const std::function<Json()>& content) {
    outbox_.post({.job = run.job, .event = event, .posted_at = now(), .config = job.config},
                 content);
  };
  const auto report = [&](const char* event) {
    post(event,
         [&] { return facts_about(run.job, run.figures.run_id, &run).report(run.job, event); });
  };
  const auto outcome = static_cast<Outcome>(run.figures.outcome);
  if (outcome == Outcome::success) report("success");
  if (outcome == Outcome::failure || outcome == Outcome::timeout) {
    report("failure");
    if (job.paused || !config.enabled || !config.retry.delay_after(summary.value("attempt", 1)))
      report("permanent_failure");
  }
  if (config.mail_output_to.empty()) return;
  BoundedText text(kMostMailedOutput);
  text.append(run.output.out());
  text.append(run.output.err());
  if (text.seen() > 0) post("output", [&] { return Json{{"text", text.text()}}; });
}

RunFacts Watchdog::facts_about(const JobKey& key, const std::string& run_id,
                               const StoredRun* ended) {
  if (run_id.empty()) return {};
  if (const auto live = live_.find({key, run_id}); live != live_.end())
    return RunFacts::so_far(run_id, live->second);
  RunFacts facts;
  if (ended != nullptr && ended->figures.run_id == run_id)
    facts = RunFacts::of(*ended);
  else if (const auto found = ledger_.runs(key, Ledger::Parts::whole, 1, run_id);
           found && !found->empty())
    facts = RunFacts::of(
        found->front(),
        ledger_.output(key, run_id).value_or(std::nullopt).value_or(OutputOfRun()).output);
  // The run may have been stored before its job had those secrets.
  redact_record(facts.record, jobs_.at(key).config->redactor());
  return facts;
}

}  // namespace tidemark
