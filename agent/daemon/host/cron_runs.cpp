#include "daemon/host/cron_runs.h"

#include "base/log.h"
#include "exec/spawn.h"

namespace tidemark {

void CronRuns::end_all() {
  while (!runs_.empty()) end(runs_.begin()->first);
}

void CronRuns::follow(RunHeader header, CronStart start, Redactor redactor,
                      const std::string& why_unmeasured) {
  Run& run = runs_[start.id];
  run.redactor = std::move(redactor);
  run.redactor.add_variables(
      parse_environment({start.environment.begin(), start.environment.end()}));
  run.redactor.add_from_command(start.arguments);
  run.record = {.command = std::move(start.arguments), .started_at = header.started_at};
  run.header = std::move(header);
  run.pid = start.pid;
  run.uid = start.uid;
  run.started = start.at;
  run.process = open_pidfd(start.pid);
  core_.runs.join(run.header, 0);
  if (start.tree) {
    start.tree->spawned(start.pid);
    Meter& meter = run.meter.emplace(std::move(start.tree), SeriesOptions());
    meter.start(start.at);
    core_.measuring.serve(meter.tree());
    core_.runs.find(run.header)->peek = [&run] {
      TreeUsage used = run.meter->peek(now());
      redact(used, run.redactor);
      return used;
    };
  } else {
    run.record.error = "it was not measured: " + why_unmeasured;
  }
  if (!run.process) return end(start.id);
  run.exit = core_.loop.when(run.process.get(), EventLoop::Ready::to_read,
                             [this, id = start.id] { end(id); });
  read(run);
}

void CronRuns::read(Run& run) {
  if (!run.meter) return;
  run.meter->update(now());
  core_.measuring.wake_clients();
  core_.runs.find(run.header)->take(run.meter->latest());
  run.reading = core_.loop.after(run.meter->next_update() - now(), [this, &run] { read(run); });
}

void CronRuns::end(std::uint32_t id) {
  Run& run = runs_.at(id);
  RunRecord& record = run.record;
  const auto exit = lookout_.forget(id);
  if (exit) {
    note_wait_status(record, exit->wait_status);
    record.outcome = exit->wait_status == 0 ? Outcome::success : Outcome::failure;
    record.end_after(exit->at - run.started);
  } else {
    record.outcome = Outcome::interrupted;
    record.error = "the daemon stopped watching while it ran, so its end is unknown";
  }
  if (exit && run.meter) {
    run.meter->tree().reaped(run.pid, exit->wait_status, {});
    run.meter->finish(record, exit->at, RunEnd::of_root);
    core_.measuring.count(*record.resources, run.meter->lost_events());
  }
  redact(record, run.redactor);
  core_.runs.end(run.header, std::move(record), {}, [name = run.header.job](const Status& stored) {
    if (!stored) log_error(fmt::format("{}: {}", name, stored.error().message));
  });
  if (run.meter) core_.measuring.release(run.meter->tree());
  runs_.erase(id);
  core_.measuring.wake_clients();
}

std::map<uid_t, std::size_t> CronRuns::trees() const {
  std::map<uid_t, std::size_t> held;
  for (const auto& [id, run] : runs_)
    if (run.meter) ++held[run.uid];
  return held;
}

}  // namespace tidemark
