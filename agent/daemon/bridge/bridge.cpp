#include "daemon/bridge/bridge.h"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "config/text/words.h"
#include "daemon/bridge/bodies.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostJobsOfApp = 10'000;
constexpr std::size_t kMostIntegrations = 100;
constexpr std::size_t kMostTakenBack = 10'000;

// What the bridge remembers of a job. It is kept as the declaration's details.
struct AppJob {
  std::string app;
  std::optional<std::string> integration;  // Empty until a sync has declared it.
  bool gone = false;
  std::optional<std::string> why_unscheduled;
  std::optional<std::string> disputed;  // The schedule that a notice has been sent about.

  static AppJob of(const Declaration& declaration) {
    return from_json<AppJob>(declaration.details.text).value_or(AppJob());
  }
};
JSON_FIELDS(AppJob, app, integration, gone, why_unscheduled, disputed)

// One app's jobs among the watchdog's. They are named APP:JOB, and no other name holds a colon.
struct App {
  std::string name;
  Watchdog& watchdog;

  [[nodiscard]] Result<JobKey> key_of(const std::string& job) const {
    TRY(check_job_name(job));
    return JobKey{geteuid(), Origin::bridge, name + ':' + job};
  }

  [[nodiscard]] const Declaration* find(const JobKey& key) const {
    const WatchedJob* job = watchdog.find(key);
    return job != nullptr && job->declaration ? &*job->declaration : nullptr;
  }

  [[nodiscard]] std::vector<JobKey> jobs() const {
    const JobKey first{geteuid(), Origin::bridge, name + ':'};
    const JobKey past{geteuid(), Origin::bridge, name + static_cast<char>(':' + 1)};
    const auto& all = watchdog.jobs();
    std::vector<JobKey> keys;
    for (auto job = all.lower_bound(first), end = all.lower_bound(past); job != end; ++job)
      if (job->second.declaration) keys.push_back(job->first);
    return keys;
  }

  [[nodiscard]] Status check_room(std::size_t more) const {
    if (more == 0 || jobs().size() + more <= kMostJobsOfApp) return {};
    return fail(ErrorKind::conflict, "an app may have {} jobs at most", kMostJobsOfApp);
  }

  // Adds the tags and the details.
  void declare(const JobKey& key, Declaration declaration, AppJob job) const {
    job.app = name;
    declaration.tags = {"app:" + name};
    if (job.integration) declaration.tags.push_back("integration:" + *job.integration);
    declaration.details.text = to_json(job);
    watchdog.declare(key, declaration);
  }
};

// Declares one job of a sync. Gives a note for the reply, or an empty one.
std::string declare_synced(const App& app, const JobKey& key, const std::string& integration,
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
  app.watchdog.notice(key, notice);
  return fmt::format("{}: {}", synced.name, notice);
}

// A job that its scheduler has dropped stays listed for as long as it has recent or open runs.
void mark_gone(const App& app, const JobKey& key, Declaration declaration) {
  const WatchState& state = app.watchdog.find(key)->state;
  const Moment latest = std::max(
      state.latest_start, state.running.empty() ? Moment() : state.running.back().started_at);
  if (app.watchdog.now() - latest > app.watchdog.store().max_age())
    return app.watchdog.undeclare(key);
  AppJob job = AppJob::of(declaration);
  if (!job.integration) return;
  job.gone = true;
  job.why_unscheduled = "its scheduler no longer has it";
  declaration.schedule.clear();
  app.declare(key, std::move(declaration), job);
}

struct RunName {
  JobKey job;
  std::string id;

  auto operator<=>(const RunName&) const = default;
};

const OpenRun* find_open_run(const Watchdog& watchdog, const RunName& run) {
  const WatchedJob* job = watchdog.find(run.job);
  if (job == nullptr) return nullptr;
  const auto found = std::ranges::find(job->state.running, run.id, &OpenRun::id);
  return found != job->state.running.end() ? &*found : nullptr;
}

Result<bool> has_closed(Watchdog& watchdog, const RunName& run) {
  return classified(ErrorKind::unavailable, watchdog.store().has_run(run.job, run.id));
}

// A run can be reported before the first sync, or by an app that sends none. But a repeated report
// does not bring back a job that has left the list. Says whether the job is in it.
Result<bool> declare_if_unknown(const App& app, const RunName& run) {
  if (app.find(run.job) != nullptr) return true;
  if (TRY(has_closed(app.watchdog, run))) return false;
  TRY(app.check_room(1));
  app.declare(run.job, {}, {});
  return true;
}

// Files the open run of that firing as failed, since `recovery` takes its place.
Status fail_recovered(Watchdog& watchdog, const RunName& recovery, const std::string& firing) {
  if (firing.empty()) return {};
  const auto& running = watchdog.find(recovery.job)->state.running;
  const auto dead = std::ranges::find_if(running, [&](const OpenRun& run) {
    return run.id != recovery.id && RunStart::of(run).firing == firing;
  });
  if (dead == running.end()) return {};
  const ReportedEnd end{.error = fmt::format("its node died, and run {} recovers it", recovery.id)};
  TRY(watchdog.file_reported_run(recovery.job, reported_record(dead->id, RunStart::of(*dead), end),
                                 std::nullopt));
  return {};
}

class Bridge final : public Feature {
 public:
  explicit Bridge(const Core& core) : core_(core) {
    on_report(op::bridge_sync, [this](const App& app, const AppSync&, const Json& body) {
      return take_sync(app, body);
    });
    on_run_report(op::bridge_open, &Bridge::open_run);
    on_run_report(op::bridge_close, &Bridge::close_run);
    on_run_report(op::bridge_take_back, &Bridge::take_back);
  }

 private:
  // `take` runs on the store's thread. An error without a kind counts as the app's mistake.
  template <typename Request, typename Reply, typename Take>
  void on_report(const Operation<Request, Reply>& operation, Take take) {
    core_.router.on(operation, [this, take](const Caller&, const Request& request,
                                            const Respond<Reply>& respond) {
      const auto carry_out = [take, request](Watchdog& watchdog) -> Result<Reply> {
        if (!check_job_name(request.app)) return fail("an app's name has the form of a job's");
        return take(App{request.app, watchdog}, request, TRY(parse_json(request.body.text)));
      };
      core_.store.change(
          [carry_out](Watchdog& watchdog) {
            return classified(ErrorKind::invalid, carry_out(watchdog));
          },
          respond);
    });
  }

  template <typename Take>
  void on_run_report(const Operation<AppRunReport, AppRunReply>& operation, Take take) {
    on_report(operation,
              [this, take](const App& app, const AppRunReport& report,
                           const Json& body) -> Result<AppRunReply> {
                const RunName run{TRY(app.key_of(report.job)), report.run};
                if (!check_job_name(run.id)) return fail("a run's id has the form of a job's name");
                const bool changed = TRY((this->*take)(app, run, body));
                return AppRunReply{run.job.name, run.id, changed};
              });
  }

  // Makes the app's jobs what its scheduler says that they are, all or nothing. A sync that is
  // older than the last of its integration changes nothing.
  Result<SyncReply> take_sync(const App& app, const Json& body) {
    const Moment now = app.watchdog.now();
    const SyncRequest sync = TRY(SyncRequest::read(body, now));
    auto& latest = latest_syncs_[app.name];
    const auto last = latest.find(sync.integration);
    if (last == latest.end() && latest.size() >= kMostIntegrations)
      return fail(ErrorKind::conflict, "an app may have {} integrations at most",
                  kMostIntegrations);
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

  // An app may report a run in any order, and any number of times. These three say whether the
  // report was news.
  Result<bool> open_run(const App& app, const RunName& run, const Json& body) const {
    const RunReport report = TRY(RunReport::read_open(body, app.watchdog.now()));
    if (taken_back_.contains(run) || !TRY(declare_if_unknown(app, run))) return false;
    if (!TRY(classified(ErrorKind::unavailable,
                        app.watchdog.open_run(run.job, report.start.as_open(run.id)))))
      return false;
    TRY(fail_recovered(app.watchdog, run, report.recovers));
    return true;
  }

  Result<bool> close_run(const App& app, const RunName& run, const Json& body) const {
    const OpenRun* opened = find_open_run(app.watchdog, run);
    const RunReport report = TRY(RunReport::read_close(body, opened, app.watchdog.now()));
    if (taken_back_.contains(run) || !TRY(declare_if_unknown(app, run))) return false;
    if (opened == nullptr) TRY(fail_recovered(app.watchdog, run, report.recovers));
    return app.watchdog.file_reported_run(
        run.job, reported_record(run.id, report.start, report.end), report.end.output);
  }

  Result<bool> take_back(const App& app, const RunName& run, const Json& /*body*/) {
    if (TRY(has_closed(app.watchdog, run)))
      return fail(ErrorKind::conflict, "that run has closed, and cannot be taken back");
    if (taken_back_.insert(run).second) taken_back_in_order_.push_back(run);
    if (taken_back_in_order_.size() > kMostTakenBack) {
      taken_back_.erase(taken_back_in_order_.front());
      taken_back_in_order_.pop_front();
    }
    return app.watchdog.take_back(run.job, run.id);
  }

  Core core_;
  // The rest belongs to the store's thread.
  std::map<std::string, std::map<std::string, Moment>> latest_syncs_;  // By app and integration.
  // The latest runs that were taken back, so that a late or repeated report does not revive them.
  std::set<RunName> taken_back_;
  std::deque<RunName> taken_back_in_order_;
};

}  // namespace

std::unique_ptr<Feature> open_bridge(const Core& core) { return std::make_unique<Bridge>(core); }

}  // namespace tidemark
