#include "daemon/bridge/syncs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tidemark {
namespace {

constexpr std::size_t kMostIntegrations = 100;

// Gives what the app should hear about it, if anything.
std::string declare_synced(App& app, const JobKey& key, const std::string& integration,
                           const SyncedJob& synced) {
  const Declaration* known = app.find(key);
  const AppJob before = known != nullptr ? AppJob::of(*known) : AppJob();
  if (!before.gone && before.integration && before.integration != integration)
    return fmt::format("{} is left as the integration {} declares it", synced.name,
                       *before.integration);

  // A dispute is remembered, as readings can agree for months and differ at each clock change.
  AppJob job{.integration = integration, .disputed = before.disputed};
  job.why_unscheduled = unless_empty(synced.why_unscheduled);
  if (!synced.disputed.empty()) {
    job.disputed = synced.disputed;
    job.why_unscheduled = fmt::format("we do not read '{}' as its scheduler does", synced.disputed);
  }
  app.declare(key, synced.declaration, job);
  if (job.disputed == before.disputed) return "";
  const auto notice = fmt::format("{}, so it cannot be reported missed: {}", *job.why_unscheduled,
                                  synced.why_unscheduled);
  app.watchdog().notice(key, notice);
  return fmt::format("{}: {}", synced.name, notice);
}

// It stays in the list for as long as it has runs that are recent, or open.
void mark_gone(App& app, const JobKey& key, Declaration declaration) {
  Watchdog& watchdog = app.watchdog();
  const WatchState& state = watchdog.find(key)->state;
  const Moment latest = std::max(
      state.latest_start, state.running.empty() ? Moment() : state.running.back().started_at);
  if (watchdog.now() - latest > watchdog.store().max_age()) return watchdog.undeclare(key);
  AppJob job = AppJob::of(declaration);
  if (!job.integration) return;
  job.gone = true;
  job.why_unscheduled = "its scheduler no longer has it";
  declaration.schedule.clear();
  app.declare(key, std::move(declaration), job);
}

}  // namespace

Result<SyncReply> Syncs::take(App& app, const Json& body) {
  const Moment now = app.watchdog().now();
  const SyncRequest sync = TRY(SyncRequest::read(body, now));
  auto& latest = latest_[app.name()];
  const auto last = latest.find(sync.integration);
  if (last == latest.end() && latest.size() >= kMostIntegrations)
    return fail(ErrorKind::conflict, "an app may have {} integrations at most", kMostIntegrations);
  SyncReply answer;
  if (last != latest.end() && sync.as_of < last->second) return answer;

  std::map<JobKey, const SyncedJob*> listed;
  for (const SyncedJob& job : sync.jobs) listed[TRY(app.key_of(job.name))] = &job;
  TRY(app.check_room(std::ranges::count_if(
      listed, [&](const auto& entry) { return app.find(entry.first) == nullptr; })));

  // An instance whose clock is ahead must not drown out the others.
  latest[sync.integration] = std::min(sync.as_of, now);
  answer.applied = true;
  for (const auto& [key, job] : listed)
    if (const auto note = declare_synced(app, key, sync.integration, *job); !note.empty())
      answer.notes.push_back(note);
  for (const JobKey& key : app.jobs()) {
    const Declaration& declaration = *app.find(key);
    if (!listed.contains(key) &&
        AppJob::of(declaration).integration.value_or(sync.integration) == sync.integration)
      mark_gone(app, key, declaration);
  }
  return answer;
}

}  // namespace tidemark
