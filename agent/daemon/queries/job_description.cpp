#include "daemon/queries/job_description.h"

#include <algorithm>

#include "daemon/watchdog/moments.h"
#include "daemon/watchdog/views.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

JsonText describe_last(const RunFigures& last) {
  if (last.run_id.empty()) return {};
  return JsonText::object({{"run_id", last.run_id},
                           {"outcome", kOutcomeNames.at(last.outcome)},
                           {"started_at", iso_time(from_unix_time(last.started_at))},
                           {"duration", last.duration < 0 ? JsonText() : last.duration}});
}

JsonText describe_use(const LiveUse& use) {
  return JsonText::object({{"cpu_seconds", use.cpu_seconds},
                           {"cpu_percent", use.cpu_percent},
                           {"rss_bytes", use.rss},
                           {"memory_bytes", use.memory}});
}

const Schedule* schedule_of(const JobView& job) {
  if (job.config) return job.config->schedule ? &*job.config->schedule : nullptr;
  return job.watched->expected.schedule ? &*job.watched->expected.schedule : nullptr;
}

JsonText next_run(const JobView& job, const Schedule& schedule, Moment now) {
  auto due = job.next_due;
  if (!job.config) {
    const Moment awaited = job.watched->state.awaited.value_or(now);
    const WallTime latest = std::chrono::floor<std::chrono::seconds>(std::max(awaited, now));
    due = awaited > now ? latest : schedule.next_after(latest);
  }
  return due ? schedule.format(*due) : JsonText();
}

}  // namespace

void complete_view(const JobKey& key, JobView& view, Watchdog& watchdog) {
  static const JobTotals kNeverRun;
  static const WatchedJob kUnwatched;
  const auto& histories = watchdog.ledger().jobs();
  const auto known = histories.find(key);
  view.totals = known != histories.end() ? &known->second.totals : &kNeverRun;
  const WatchedJob* watched = watchdog.find(key);
  view.watched = watched != nullptr ? watched : &kUnwatched;
  if (view.running == 0 && view.watched->declaration)
    view.running = std::ranges::count(view.watched->state.running, false, &OpenRun::written_off);
}

JsonText describe_job(const JobKey& key, const JobView& job, Moment now) {
  static const Declaration kUndeclared;
  const auto& declaration = job.watched->declaration;
  const Declaration& declared = declaration ? *declaration : kUndeclared;
  const Schedule* schedule = schedule_of(job);
  return JsonText::object(
      {{"name", key.name},
       {"owner", key.owner},
       {"origin", name_of(key.origin)},
       {"command", job.config && !job.dag ? job.config->redactor().arguments(job.config->command)
                                          : JsonText::of(json_field(declared.details, "command"))},
       {"schedule", schedule != nullptr ? schedule->text() : JsonText()},
       {"enabled", !job.config || job.config->enabled},
       {"paused", job.paused},
       {"monitored", job.is_monitored()},
       {"next_run", schedule != nullptr ? next_run(job, *schedule, now) : JsonText()},
       {"running", job.running},
       {"running_resources", job.live ? describe_use(*job.live) : JsonText()},
       {"last_run", describe_last(job.totals->last)},
       {"conditions", describe_conditions(*job.watched)},
       {"silenced_until", describe_silence(*job.watched, now)},
       {"tags", declared.tags},
       {"details", JsonText::of(declared.details)}});
}

}  // namespace tidemark
