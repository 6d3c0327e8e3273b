#include "daemon/bridge/reported_runs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "config/values.h"
#include "daemon/bridge/app.h"
#include "daemon/watchdog/watched_job.h"

namespace tidemark {
namespace {

constexpr std::size_t kLongestLabel = 128;
constexpr std::size_t kLongestError = 4000;

Result<std::string> read_label(const YamlNode& node) {
  std::string label = TRY(read_line(node));
  if (label.size() > kLongestLabel) return node.error("the most is {} bytes", kLongestLabel);
  return label;
}

Result<double> read_figure(const YamlNode& node) {
  const auto number = to_number<double>(TRY(read_line(node)));
  if (number >= 0 && number < 1e18) return number.value_or(0);
  return node.error("expected a number that is not negative");
}

Result<Outcome> read_outcome(const YamlNode& node) {
  for (const Outcome outcome :
       {Outcome::success, Outcome::failure, Outcome::timeout, Outcome::cancelled})
    if (node.text == name_of(outcome)) return outcome;
  return node.error("expected success, failure, timeout or cancelled");
}

std::vector<YamlField> start_fields(RunReport& report) {
  return {{"started_at", report.start.at, read_moment},
          {"trigger", report.start.trigger, read_label},
          {"attempt", report.start.attempt, integer(1, 1'000'000'000)},
          {"firing", report.start.firing, read_label},
          {"recovers", report.recovers, read_label}};
}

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

RunStart RunStart::of(const OpenRun& run) {
  RunStart start = from_json<RunStart>(run.note).value_or(RunStart());
  start.at = run.started_at;
  return start;
}

OpenRun RunStart::as_open(const std::string& run_id) const {
  return {.id = run_id, .started_at = at, .note = to_json(*this)};
}

Result<RunReport> RunReport::read_open(const Json& body, Moment now) {
  RunReport report{.start = {.at = now}};
  TRY(read_json_fields(body, start_fields(report)));
  TRY(check_not_ahead("started_at", report.start.at, now));
  return report;
}

Result<RunReport> RunReport::read_close(const Json& body, const OpenRun* opened, Moment now) {
  RunReport report{.start = opened != nullptr ? RunStart::of(*opened) : RunStart{.at = now}};
  ReportedEnd& end = report.end;
  TRY(read_json_fields(
      body, start_fields(report) +
                std::vector<YamlField>{{"outcome", end.outcome, read_outcome},
                                       {"duration_seconds", end.size.seconds, read_figure},
                                       {"cpu_seconds", end.size.cpu_seconds, read_figure},
                                       {"max_memory_bytes", end.size.memory_bytes, read_figure},
                                       {"error", end.error, read_text},
                                       {"output", end.output, read_text}}));
  if (!body.contains("outcome")) return fail("outcome is missing");
  Moment& start = report.start.at;
  if (opened == nullptr && !body.contains("started_at"))
    start -= Seconds(std::min(end.size.seconds.value_or(0), unix_time(now)));
  else if (!end.size.seconds)
    end.size.seconds = std::max(0.0, (now - start).count());
  TRY(check_not_ahead("the run's end", start + Seconds(end.size.seconds.value_or(0)), now));
  if (end.error && end.error->size() > kLongestError)
    return fail("error: the most is {} bytes; send the rest as output", kLongestError);
  if (!end.output) end.output = "";  // It then lacks whatever is expected.
  return report;
}

Run reported_record(const std::string& run_id, const RunStart& start, const ReportedEnd& end) {
  const RunSize& size = end.size;
  Run run{{run_id, start.trigger, start.attempt},
          {.outcome = end.outcome, .error = end.error, .started_at = start.at}};
  if (size.seconds) run.end_after(Seconds(*size.seconds));
  if (size.cpu_seconds || size.memory_bytes)
    run.resources = {
        .source = "reported",
        .inexact_reasons = {"its scheduler reported these figures; we measured nothing"},
        .cpu_total_seconds = std::optional<Seconds>(size.cpu_seconds),
        .max_memory_bytes = size.memory_bytes};
  return run;
}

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
