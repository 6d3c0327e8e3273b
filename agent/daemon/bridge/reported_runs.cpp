#include "daemon/bridge/reported_runs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/bridge/run_report.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostTakenBack = 10'000;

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
Result<bool> declare_if_unknown(App& app, const RunName& run) {
  if (app.find(run.job) != nullptr) return true;
  if (TRY(has_closed(app.watchdog(), run))) return false;
  TRY(app.check_room(1));
  app.declare(run.job, {}, {});
  return true;
}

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

}  // namespace

Result<bool> ReportedRuns::open(App& app, const RunName& run, const Json& body) {
  Watchdog& watchdog = app.watchdog();
  const RunReport report = TRY(RunReport::read_open(body, watchdog.now()));
  if (taken_back_.contains(run) || !TRY(declare_if_unknown(app, run))) return false;
  if (!TRY(classified(ErrorKind::unavailable,
                      watchdog.open_run(run.job, report.start.as_open(run.id)))))
    return false;
  TRY(fail_recovered(watchdog, run, report.recovers));
  return true;
}

Result<bool> ReportedRuns::close(App& app, const RunName& run, const Json& body) {
  Watchdog& watchdog = app.watchdog();
  const OpenRun* opened = find_open_run(watchdog, run);
  const RunReport report = TRY(RunReport::read_close(body, opened, watchdog.now()));
  if (taken_back_.contains(run) || !TRY(declare_if_unknown(app, run))) return false;
  if (opened == nullptr) TRY(fail_recovered(watchdog, run, report.recovers));
  return watchdog.file_reported_run(run.job, reported_record(run.id, report.start, report.end),
                                    report.end.output);
}

Result<bool> ReportedRuns::take_back(App& app, const RunName& run, const Json& /*body*/) {
  if (TRY(has_closed(app.watchdog(), run)))
    return fail(ErrorKind::conflict, "that run has closed, and cannot be taken back");
  if (taken_back_.insert(run).second) in_order_.push_back(run);
  if (in_order_.size() > kMostTakenBack) {
    taken_back_.erase(in_order_.front());
    in_order_.pop_front();
  }
  return app.watchdog().take_back(run.job, run.id);
}

}  // namespace tidemark
