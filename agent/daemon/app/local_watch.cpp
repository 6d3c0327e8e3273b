#include "daemon/app/local_watch.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/log.h"
#include "daemon/jobs/notifier.h"
#include "exec/signals.h"

namespace tidemark {
namespace {

constexpr Seconds kBetweenLooksAtOutbox{0.01};
constexpr std::size_t kRunsInACommit = 500;

Result<bool> take_run(Watchdog& watchdog, const SpooledRun& run) {
  const RunHeader& header = *run.header;
  const JobKey key{geteuid(), Origin::cli, header.job};
  return run.record ? watchdog.file_reported_run(key, {header, *run.record}, std::nullopt)
                    : watchdog.open_run(key, {header.run_id, header.started_at, true});
}

}  // namespace

Result<LocalWatch> LocalWatch::open() {
  LocalRuns runs = TRY(LocalRuns::find());
  TRY(make_private_folders(runs.folder()));
  StateFolder state = TRY(StateFolder::claim(runs.folder()));
  WatchedStore ledger = TRY(WatchedStore::open(state.ledger()));
  return LocalWatch(std::move(runs), std::move(state), std::move(ledger));
}

Result<std::size_t> LocalWatch::take_runs() {
  std::size_t count = 0;
  std::vector<std::string> taken;
  const auto commit = [&]() -> Status {
    TRY(ledger_.store->commit());
    count += taken.size();
    for (const std::string& run_id : std::exchange(taken, {})) runs_.spool().remove(run_id);
    return {};
  };
  for (const std::string& run_id : runs_.spool().run_ids()) {
    const auto run = runs_.read(run_id);
    if (!run) continue;
    if (const auto took = take_run(watchdog(), *run); !took)
      log_error(fmt::format("{}: run {} is left out: {}", run->header->job, run_id,
                            took.error().message));
    if (run->record) taken.push_back(run_id);
    if (taken.size() == kRunsInACommit) TRY(commit());
  }
  TRY(commit());
  return count;
}

// Tries each waiting notification once, with the daemon's own parts.
Status LocalWatch::deliver(const std::function<void(Watchdog&)>& afterwards) {
  SignalInbox signals = TRY(SignalInbox::open());
  GatewayProcess::Setup setup = TRY(GatewayProcess::Setup::prepare({.listen = {}}, ""));
  const std::string agent = TRY(find_program("agent"));
  EventLoop loop;
  StoreThread store(loop, std::move(ledger_));
  const ShimStarter shims(agent, "");
  const Router no_questions;
  GatewayProcess gateway(loop, std::move(setup), no_questions);
  Notifier notifier(store, shims, gateway, state_.receipts());
  notifier.start();

  const auto on_signal = loop.when(signals.fd(), EventLoop::Ready::to_read, [&] {
    while (const auto signal = signals.take())
      if (asks_to_end(signal->number)) loop.stop();
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;)
      notifier.child_ended(child, status);
  });
  EventLoop::Wait next_look;
  const std::function<void()> look = [&] {
    store.consult(
        [](Watchdog& watchdog) { return Result<bool>(watchdog.store().outbox().has_untried()); },
        [&](const Result<bool>& has_untried) {
          if (!*has_untried) return loop.stop();
          next_look = loop.after(kBetweenLooksAtOutbox, look);
        });
  };
  look();
  loop.run();
  store.tell(afterwards);
  store.close();
  return {};
}

Result<LocalWatch::Checked> LocalWatch::check(std::optional<Config> found,
                                              const Change& change) && {
  const auto has_schedule = [](const auto& entry) { return !entry.second.timing.empty(); };
  if (!found &&
      (std::ranges::any_of(watchdog().jobs(), has_schedule) || ledger_.store->outbox().size() > 0))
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

  ledger_.store->configure(config);
  watchdog().configure(config);
  Checked checked{.runs = TRY(take_runs())};
  if (change) change(watchdog());
  watchdog().check();
  const Status stored = ledger_.store->commit();
  Result<AlertList> alerts;
  const auto sum_up = [&](Watchdog& watchdog) {
    checked.jobs = watchdog.jobs().size();
    checked.undelivered = watchdog.store().outbox().size();
    alerts = list_alerts(watchdog, {});
  };
  if (ledger_.store->outbox().size() > 0)
    TRY(deliver(sum_up));
  else
    sum_up(watchdog());
  TRY(stored);
  checked.alerts = TRY(std::move(alerts));
  return checked;
}

}  // namespace tidemark
