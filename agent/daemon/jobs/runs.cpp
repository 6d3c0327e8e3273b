#include "daemon/jobs/runs.h"

#include "exec/strays.h"

namespace tidemark {
namespace {

constexpr SeriesOptions kLiveSeries{SeriesOptions::kShortestInterval, 240};

constexpr std::size_t kMostRemembered = 4096;
// These limit the record of a named run, which any user can write.
constexpr Bytes kLargestSummary = 16 * kKiB;
constexpr Bytes kLargestDetail = 512 * kKiB;

}  // namespace

void LiveRun::take(const Reading& reading) {
  const Reading before = latest.value_or(Reading{});
  if (reading.at <= before.at || reading.at > std::chrono::years(100)) return;
  if (!latest) series = Series(std::max(reading.at, kLiveSeries.interval), kLiveSeries.history);
  // A reading that was rebuilt from a series has been rounded, so it can be behind the last.
  const Seconds used = std::max(Seconds::zero(), reading.cpu - before.cpu);
  series.extend(reading.at, used, reading.peaks);
  cpu_percent = 100 * used / (reading.at - before.at);
  latest = reading;
}

Runs::Runs(EventLoop& loop, StoreThread& store, const StateFolder& state, const ShimStarter& shims,
           Handlers handlers)
    : loop_(loop),
      store_(store),
      state_(state),
      spool_(state.spool()),
      shims_(shims),
      handlers_(std::move(handlers)) {}

void Runs::configure(const Config& config) {
  watched_ = watched_entries(config);
  defaults_ = config.defaults;
}

// Another user could guess at the secrets of our defaults by what is hidden from their own records.
Redactor Runs::redactor_for(const JobKey& job) const {
  if (const auto entry = watched_.find(job); entry != watched_.end())
    return entry->second->redactor();
  return job.owner == geteuid() ? defaults_->redactor() : JobConfig().redactor();
}

std::vector<LeftRun> Runs::recover() {
  std::vector<LeftRun> left;
  std::vector<RunHeader> over;
  for (const std::string& run_id : spool_.run_ids()) {
    auto spooled = spool_.read(run_id);
    if (!spooled || !spooled->header) {
      spooled ? spool_.set_aside(run_id) : spool_.remove(run_id);
      continue;
    }
    left.push_back({*spooled->header, spooled->waits_until});
    if (spooled->shim)
      follow(left.back().header, std::move(spooled->shim));
    else if (!spooled->waits_until)
      over.push_back(left.back().header);
  }
  for (const RunHeader& header : over) close_from_spool(header);
  return left;
}

void Runs::note_wait(const RunHeader& header, Moment until) {
  if (const auto file = spool_.open(header.run_id))
    std::ignore = Spool::add(*file, {.waiting = header, .until = until});
}

void Runs::prepare(const JobConfig& job, const RunHeader& header) {
  ReadyRun& ready = ready_[header.run_id];
  if (auto file = spool_.open(header.run_id)) ready.spool = *std::move(file);
  ShimOrders orders{.run = header,
                    .command = job.command,
                    .input = job.input,
                    .variables = {{"TIDEMARK_RUN_ID", header.run_id}},
                    .limits = {.timeout = job.execution_timeout, .kill_after = job.kill_timeout},
                    .max_memory = job.max_memory,
                    .max_output = job.max_output,
                    .monitored = job.monitoring.enabled,
                    .series = {job.monitoring.interval, job.monitoring.history},
                    .needs = job.resources};
  if (header.origin == Origin::dag) {
    orders.document = state_.document(job.name, header.run_id);
    orders.variables["TIDEMARK_SOCKET"] = shims_.socket();
  }
  ready.pid = open_pipe().and_then([&](Pipe go) {
    ready.go = std::move(go.writer);
    return shims_.start(job, orders, {ready.spool.get(), go.reader.get()});
  });
  if (ready.pid) ready.shim = open_pidfd(*ready.pid);
}

void Runs::call_off(const std::string& run_id) {
  if (ready_.erase(run_id) > 0) spool_.remove(run_id);
}

void Runs::start(const JobConfig& job, const RunHeader& header) {
  if (!ready_.contains(header.run_id)) prepare(job, header);
  ReadyRun ready = std::move(ready_.extract(header.run_id).mapped());
  handlers_.on_started(job);
  if (!ready.pid)
    return end_without_result(header, Outcome::failure, ready.pid.error().message, &job);
  // Once the spool names the shim, it runs the command even if we die before telling it to.
  const char go = Spool::add(ready.spool, {.header = header, .pid = *ready.pid}) ? kSpooled : '-';
  if (go != kSpooled) spool_.remove(header.run_id);   // The file may say that the run waits.
  std::ignore = write_all(ready.go.get(), {&go, 1});  // If the shim has died, its pidfd says so.
  follow(header, std::move(ready.shim));
}

void Runs::skip(const JobConfig& job, const RunHeader& header, const std::string& why) {
  call_off(header.run_id);
  end_without_result(header, Outcome::skipped, why, &job);
}

void Runs::follow(const RunHeader& header, Fd shim) {
  store_.tell([header](Watchdog& watchdog) {
    std::ignore = watchdog.open_run(header.key(), {header.run_id, header.started_at, true});
  });
  LiveRun& run = live_[{header.key(), header.run_id}];
  run.header = header;
  if (!run.shim && shim) await_exit(run, std::move(shim));
}

void Runs::await_exit(LiveRun& run, Fd process) {
  run.shim_exit.reset();
  run.shim = std::move(process);
  run.shim_exit = loop_.when(run.shim.get(), EventLoop::Ready::to_read,
                             [this, header = run.header] { close_from_spool(header); });
}

void Runs::close_from_spool(const RunHeader& header) {
  const auto spooled = spool_.read(header.run_id);
  if (spooled && spooled->record) {
    if (spooled->is_garbled && !spooled->output) spool_.set_aside(header.run_id);
    return end(header, *spooled->record, spooled->output);
  }
  // A command that has lost its shim is killed, as nothing keeps its limits or reads its output.
  if (Fd command = spooled ? kill_stray(spooled->command) : Fd()) {
    follow(header, {});
    return await_exit(*find(header), std::move(command));
  }
  const bool is_garbled = spooled && spooled->is_garbled;
  if (is_garbled) spool_.set_aside(header.run_id);
  end_without_result(header, Outcome::interrupted,
                     is_garbled ? "its result was damaged in the spool"
                                : "its shim was killed, as at a reboot, and the command with it");
}

void Runs::end_without_result(const RunHeader& header, Outcome outcome, std::string why,
                              const JobConfig* job) {
  Run run = Run::unended(header, outcome, std::move(why));
  if (job != nullptr) run.command = job->redactor().arguments(job->command);
  // A run that waited in the spool must not be taken up again.
  if (is_started_by_us(header.origin) && spool_.has(header.run_id) &&
      !spool_.open(header.run_id).and_then([&](const Fd& file) {
        return Spool::add(file, {.header = header, .result = RunResult{run}});
      }))
    spool_.remove(header.run_id);
  end(header, std::move(run), {});
}

void Runs::end(const RunHeader& told, RunRecord record, const KeptOutput& output,
               std::function<void(const Status&)> on_tried) {
  // A shim that was started early does not know which attempt it became.
  const LiveRun* live = find(told);
  const RunHeader header = live != nullptr ? live->header : told;
  const bool ours = is_started_by_us(header.origin);
  if (!ours) redact(record, redactor_for(header.key()));
  StoredRun stored = StoredRun::of(header.key(), {header, std::move(record)}, output);
  if (const auto& [summary, series, lists] = stored.parts;
      !ours && (summary.text.size() > kLargestSummary ||
                series.text.size() + lists.text.size() > kLargestDetail))
    return on_tried(fail(ErrorKind::conflict, "its record is too large"));
  if (ours) ended_.insert(header.run_id);
  if (ended_.size() > kMostRemembered) ended_.erase(ended_.begin());

  // The end is announced once: right away if the run was live, else only if the ledger lacked it.
  const bool was_live = live_.erase({header.key(), header.run_id}) > 0;
  const auto announce = [this, header, run = stored.run] { handlers_.on_ended(header, run); };
  StoreThread::Filing filing{std::move(stored), std::move(on_tried)};
  if (ours)
    filing.on_stored = [this, id = header.run_id,
                        late = was_live ? nullptr : std::function(announce)](bool fresh) {
      spool_.remove(id);
      if (fresh && late) late();
    };
  if (ours && was_live) announce();  // First, so that no crash leaves it filed without its retry.
  store_.file(std::move(filing));
}

std::size_t Runs::cancel(const JobKey& job) {
  const auto runs = of(job);
  for (const LiveRun* run : runs) signal_pidfd(run->shim, SIGTERM);
  return runs.size();
}

void Runs::join(const RunHeader& header, pid_t shim) {
  if (!is_started_by_us(header.origin)) return follow(header, {});
  if (find(header) != nullptr || ended_.contains(header.run_id)) return;
  if (Fd process = open_pidfd(shim)) follow(header, std::move(process));
}

LiveRun* Runs::find(const RunHeader& header) {
  const auto found = live_.find({header.key(), header.run_id});
  return found == live_.end() ? nullptr : &found->second;
}

void Runs::leave(const RunHeader& header) {
  if (find(header) != nullptr)
    end_without_result(header, Outcome::interrupted, "its agent ended before it did");
}

std::vector<const LiveRun*> Runs::of(const JobKey& job) const {
  std::vector<const LiveRun*> runs;
  for (auto run = live_.lower_bound({job, ""}); run != live_.end() && run->first.first == job;
       ++run)
    runs.push_back(&run->second);
  return runs;
}

std::vector<const LiveRun*> Runs::all() const {
  std::vector<const LiveRun*> runs;
  runs.reserve(live_.size());
  for (const auto& [key, run] : live_) runs.push_back(&run);
  return runs;
}

}  // namespace tidemark
