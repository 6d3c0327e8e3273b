// Answers the requests that list alerts, and that silence, accept or forget a job.
#include <algorithm>

#include "daemon/watchdog/watchdog.h"

namespace tidemark {
namespace {

constexpr Seconds kLongestSilence = std::chrono::days(366);
constexpr Count kMostAlertsListed = 1000;

Result<JobKey> resolve_job(const Watchdog& watchdog, const JobQuery& query) {
  if (auto key = watchdog.resolve(query.job_owner(), query.job)) return *std::move(key);
  return no_such("job", query.job);
}

Result<Moment> end_of_silence(const SilenceRequest& request, Moment now) {
  if (request.for_.has_value() == request.until.has_value())
    return fail("give one of 'for', such as 2h, and 'until', such as 2027-01-31T08:00");
  std::optional<Moment> until;
  if (request.for_) until = now + TRY(parse_duration(*request.for_));
  if (request.until) until = Schedule::parse("@reboot", "")->parse_time(*request.until);
  if (!until)
    return fail("'{}' is not a time; write it like 2027-01-31T08:00+01:00",
                printable(*request.until, 60));
  if (*until <= now) return fail("that time has passed");
  if (*until > now + kLongestSilence) return fail("a silence lasts a year at most");
  return *until;
}

JobChange set_silence(Watchdog& watchdog, const JobKey& key, std::optional<Moment> until) {
  watchdog.silence(key, until);
  JobChange change{key.name};
  change.silenced_until.emplace(until);
  return change;
}

}  // namespace

std::vector<OpenCondition> describe_conditions(const WatchedJob& job) {
  std::vector<OpenCondition> open;
  open.reserve(job.state.open.size());
  for (const Symptom& symptom : job.state.open)
    open.push_back({symptom.condition(), symptom.since, explain(symptom, job),
                    unless_empty(symptom.run_id), symptom.is_from_baseline()});
  return open;
}

std::optional<Moment> silenced_until(const WatchedJob& job, Moment now) {
  return job.state.is_silenced(now) ? job.state.silenced_until : std::nullopt;
}

Result<AlertList> list_alerts(Watchdog& watchdog, AlertQuery query) {
  Store& store = watchdog.store();
  query.limit = std::min(query.limit, kMostAlertsListed);
  AlertList list{.alerts = TRY(load_alerts(store.database(), query))};
  for (const auto& [key, job] : watchdog.jobs())
    if (query.admits(key))
      for (OpenCondition& open : describe_conditions(job))
        list.open.push_back({{key.name, key.owner, key.origin},
                             std::move(open),
                             silenced_until(job, watchdog.now())});
  // A misspelt name must not look like a job that is well.
  const auto is_meant = [&](const auto& entry) { return query.admits(entry.first); };
  if (query.job && list.alerts.empty() && std::ranges::none_of(watchdog.jobs(), is_meant) &&
      std::ranges::none_of(store.ledger().jobs(), is_meant))
    return no_such("job", *query.job);
  auto undelivered = store.outbox().undelivered();
  for (Alert& alert : list.alerts) alert.undelivered = undelivered[alert.id];
  return list;
}

Result<JobChange> silence_job(Watchdog& watchdog, const SilenceRequest& request) {
  const JobKey key = TRY(resolve_job(watchdog, request));
  return set_silence(watchdog, key,
                     TRY(classified(ErrorKind::invalid, end_of_silence(request, watchdog.now()))));
}

Result<JobChange> unsilence_job(Watchdog& watchdog, const JobQuery& query) {
  return set_silence(watchdog, TRY(resolve_job(watchdog, query)), std::nullopt);
}

Result<JobChange> accept_level(Watchdog& watchdog, const JobQuery& query) {
  const JobKey key = TRY(resolve_job(watchdog, query));
  const std::vector<Condition> accepted = watchdog.accept(key);
  const WatchedJob& job = *watchdog.find(key);
  if (accepted.empty() && !job.state.open.empty())
    return fail(ErrorKind::conflict, "{} has no regression to accept: {}", key.name,
                explain(job.state.open.front(), job));
  return JobChange{.name = key.name, .accepted = accepted};
}

Result<JobChange> forget_job(Watchdog& watchdog, const JobQuery& query) {
  const JobKey key = TRY(resolve_job(watchdog, query));
  const WatchedJob* job = watchdog.find(key);
  if (is_started_by_us(key.origin) || (job != nullptr && job->is_defined()))
    return fail(ErrorKind::conflict, "{} comes from a configuration, a crontab or an app",
                key.name);
  if (job != nullptr && std::ranges::count(job->state.running, false, &OpenRun::written_off) > 0)
    return fail(ErrorKind::conflict, "{} is running", key.name);
  TRY(watchdog.forget(key));
  return JobChange{key.name};
}

}  // namespace tidemark
