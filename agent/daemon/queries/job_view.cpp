#include "daemon/queries/job_view.h"

#include <algorithm>

namespace tidemark {
namespace {

// Whether a job that we do not run is listed while it is not running.
bool is_listed_by_watchdog(const JobKey& key, const WatchedJob& job, const Ledger& ledger) {
  return job.declaration ||
         (key.origin == Origin::cli && (job.has_entry || ledger.jobs().contains(key)));
}

std::optional<LastRun> describe_last(const RunFigures& last) {
  if (last.run_id.empty()) return std::nullopt;
  return LastRun{last.run_id, static_cast<Outcome>(last.outcome), from_unix_time(last.started_at),
                 last.duration < 0 ? std::nullopt : std::optional(Seconds(last.duration))};
}

std::optional<WallTime> next_run(const JobView& job, const Schedule& schedule, Moment now) {
  if (job.config) return job.next_due;
  const Moment awaited = job.watched->state.awaited.value_or(now);
  const WallTime latest = whole_second(std::max(awaited, now));
  return awaited > now ? latest : schedule.next_after(latest);
}

}  // namespace

JobView JobView::snapshot(const Core& core, const JobKey& key) {
  JobView view;
  if (const auto* job = core.jobs.find(key.name); job != nullptr && job->key() == key)
    view = {job->config, job->state.paused, job->next_due, job->dag};
  for (const LiveRun* run : core.runs.of(key)) {
    ++view.running;
    if (!run->latest) continue;
    const LiveUse sum = view.live.value_or(LiveUse{});
    view.live = {sum.cpu_seconds + run->latest->cpu, sum.cpu_percent + run->cpu_percent,
                 sum.rss_bytes + run->latest->peaks.rss,
                 sum.memory_bytes + run->latest->peaks.memory};
  }
  return view;
}

void JobView::complete(const JobKey& key, const Watchdog& watchdog) {
  static const JobTotals kNeverRun;
  static const WatchedJob kUnwatched;
  const auto& histories = watchdog.store().ledger().jobs();
  const auto known = histories.find(key);
  totals = known != histories.end() ? &known->second.totals : &kNeverRun;
  watched = watchdog.find(key);
  if (watched == nullptr) watched = &kUnwatched;
  if (running == 0 && watched->declaration)
    running = std::ranges::count(watched->state.running, false, &OpenRun::written_off);
}

Job JobView::describe(const JobKey& key, Moment now) const {
  Job job{.name = key.name,
          .owner = key.owner,
          .origin = key.origin,
          .enabled = !config || config->enabled,
          .paused = paused,
          .monitored = is_monitored(),
          .running = running,
          .running_resources = live,
          .last_run = describe_last(totals->last),
          .conditions = describe_conditions(*watched),
          .silenced_until = silenced_until(*watched, now)};
  if (config && !dag) job.command = config->redactor().arguments(config->command);
  if (const auto& schedule = config ? config->schedule : watched->expected.schedule) {
    job.schedule = schedule->text();
    if (const auto due = next_run(*this, *schedule, now)) job.next_run = schedule->format(*due);
  }
  if (const auto& declared = watched->declaration) {
    job.tags = declared->tags;
    job.details = declared->details;
    if (key.origin == Origin::cron)
      job.command = from_json<CrontabDetails>(job.details.text).value_or(CrontabDetails()).command;
  }
  return job;
}

JobViews JobViews::snapshot(const Core& core, std::function<bool(const JobKey&)> is_wanted) {
  std::map<JobKey, JobView> views;
  for (const auto& [name, job] : core.jobs.all())
    if (JobKey key = job.key(); is_wanted(key))
      views.emplace_hint(views.end(), std::move(key),
                         JobView{job.config, job.state.paused, job.next_due, job.dag});
  for (const LiveRun* run : core.runs.all())
    if (const JobKey key = run->header.key(); is_wanted(key) && views[key].running == 0)
      views[key] = JobView::snapshot(core, key);
  return {std::move(is_wanted), std::move(views)};
}

void JobViews::complete(const Watchdog& watchdog) {
  for (const auto& [key, job] : watchdog.jobs())
    if (is_wanted(key) && is_listed_by_watchdog(key, job, watchdog.store().ledger()))
      views.try_emplace(key);
  for (auto& [key, view] : views) view.complete(key, watchdog);
}

}  // namespace tidemark
