// What the watchdog does as runs open and end.
#include "daemon/watchdog/watchdog.h"
#include "exec/output/output_capture.h"

namespace tidemark {
namespace {

constexpr Bytes kMostMailedOutput = kMiB;  // The report passes through the daemon's loop as JSON.

}  // namespace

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

}  // namespace tidemark
