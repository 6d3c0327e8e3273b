#include "daemon/app/local_watch.h"

#include <sys/wait.h>

#include "base/log.h"
#include "base/state_home.h"
#include "daemon/jobs/notifier.h"
#include "daemon/watchdog/views.h"
#include "exec/signals.h"

namespace tidemark {
namespace {

constexpr Seconds kBetweenLooksAtOutbox{0.01};
constexpr std::size_t kRunsInACommit = 500;

}  // namespace

Result<LocalWatch> LocalWatch::open() {
  LocalRuns runs = TRY(LocalRuns::find());
  TRY(make_private_folders(runs.folder()));
  StateFolder state = TRY(StateFolder::claim(runs.folder()));
  Ledger ledger = TRY(Ledger::open(state.ledger()));
  Watchdog watchdog = TRY(Watchdog::open(std::move(ledger)));
  return LocalWatch(std::move(runs), std::move(state), std::move(watchdog));
}

Status LocalWatch::take_run(const LocalRun& run) {
  const JobKey key{geteuid(), Origin::cli, run.job};
  if (run.record.is_null()) {
    if (const auto started_at = parse_iso_8601(run.started_at))
      TRY(watchdog_.open_run(key, {run.run_id, *started_at, true}));
    return {};
  }
  Json record = run_fields({run.run_id, key, "cli"});
  record.update(run.record);
  TRY(watchdog_.end_reported_run(key, std::move(record), std::nullopt));
  return {};
}

Result<std::size_t> LocalWatch::take_runs() {
  std::size_t count = 0;
  std::vector<std::string> taken;
  const auto commit = [&]() -> Status {
    TRY(watchdog_.commit());
    count += taken.size();
    for (const std::string& run_id : std::exchange(taken, {})) runs_.remove(run_id);
    return {};
  };
  for (const std::string& run_id : runs_.run_ids()) {
    const auto run = runs_.read(run_id);
    if (!run) continue;
    if (const Status took = take_run(*run); !took)
      log_error(fmt::format("{}: run {} is left out: {}", run->job, run_id, took.error().message));
    if (!run->record.is_null()) taken.push_back(run_id);
    if (taken.size() == kRunsInACommit) TRY(commit());
  }
  TRY(commit());
  return count;
}

// With the daemon's own parts, for as long as it takes.
Status LocalWatch::deliver(const std::function<void(Watchdog&)>& afterwards) {
  SignalInbox signals = TRY(SignalInbox::open());
  Gateway::Setup setup = TRY(Gateway::Setup::prepare({.listen = {}}, ""));
  const std::string agent = TRY(find_program("agent"));
  EventLoop loop;
  Archive archive(loop, std::move(watchdog_));
  const Runs shims(loop, archive, state_, agent, "", {});
  std::optional<Reporting> reporting;
  Gateway gateway(loop, std::move(setup),
                  [&](const Json& message, const Respond&) { reporting->hear_gateway(message); });
  reporting.emplace(archive, shims, gateway, state_.receipts()).start();

  const auto on_signal = loop.when(signals.fd(), EventLoop::Ready::to_read, [&] {
    while (const auto signal = signals.take())
      if (asks_to_end(signal->number)) loop.stop();
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;)
      reporting->child_ended(child, status);
  });
  EventLoop::Wait next_look;
  const std::function<void()> look = [&] {
    archive.consult([](Watchdog& watchdog) { return Reply::of(watchdog.outbox().has_untried()); },
                    [&](const Reply& untried) {
                      if (untried.body == "false") return loop.stop();
                      next_look = loop.after(kBetweenLooksAtOutbox, look);
                    });
  };
  look();
  loop.run();
  archive.tell(afterwards);
  archive.close();
  return {};
}

Result<LocalWatch::Checked> LocalWatch::check(std::optional<Config> found,
                                              const Change& change) && {
  const auto has_schedule = [](const auto& entry) { return !entry.second.timing.empty(); };
  if (!found &&
      (std::ranges::any_of(watchdog_.jobs(), has_schedule) || watchdog_.outbox().size() > 0))
    return fail(
        "the last check had a configuration, without which its schedules and alerts would be "
        "dropped; name it with -c");
  Config config = std::move(found).value_or(Config());
  // Nothing here runs the daemon's jobs, or sees other users' runs.
  config.jobs.clear();
  config.dags.clear();
  std::erase_if(config.watched, [](const WatchEntry& entry) { return entry.owner != geteuid(); });
  std::map<std::string, std::string> expected;
  for (const auto& [owner, job] : config.watched)
    if (job->watch.expect) expected[job->name] = *job->watch.expect;
  TRY(runs_.set_expected(expected));

  watchdog_.configure(config);
  Checked checked{.runs = TRY(take_runs())};
  if (change) change(watchdog_);
  watchdog_.check();
  const Status stored = watchdog_.commit();
  Result<Json> alerts;
  const auto sum_up = [&](Watchdog& watchdog) {
    checked.jobs = watchdog.jobs().size();
    checked.undelivered = watchdog.outbox().size();
    alerts = describe_alerts(watchdog, {}).map(&JsonText::parsed);
  };
  if (watchdog_.outbox().size() > 0)
    TRY(deliver(sum_up));
  else
    sum_up(watchdog_);
  TRY(stored);
  checked.alerts = TRY(std::move(alerts));
  return checked;
}

}  // namespace tidemark
