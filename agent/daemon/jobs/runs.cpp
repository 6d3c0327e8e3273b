#include "daemon/jobs/runs.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "exec/spawn.h"
#include "exec/strays.h"
#include "model/without_end.h"
#include "protocol/wire.h"

namespace tidemark {
namespace {

using std::chrono::system_clock;

constexpr SeriesOptions kLiveSeries{SeriesOptions::kShortestInterval, 240};

constexpr std::size_t kMostRemembered = 4096;
// Of a named run, whose record anyone can write.
constexpr Bytes kLargestSummary = 16 * kKiB;
constexpr Bytes kLargestDetail = 512 * kKiB;

// All that a shim inherits. It is our own user's unless the job names another.
const std::vector<std::string>& shim_environment() {
  static const std::vector<std::string> variables = [] {
    const passwd* self = getpwuid(geteuid());
    return std::vector{fmt::format("HOME={}", self != nullptr ? self->pw_dir : "/"),
                       "USER=" + (self != nullptr ? self->pw_name : std::to_string(geteuid()))};
  }();
  return variables;
}

}  // namespace

Json run_fields(const RunHeader& header) {
  return {{"run_id", header.run_id},
          {"trigger", header.trigger},
          {"attempt", header.attempt},
          {"scheduled_at", header.scheduled_at ? Json(iso_8601(*header.scheduled_at)) : Json()}};
}

Json to_json(const RunHeader& header) {
  Json json = run_fields(header);
  json.update({{"job", header.job.name},
               {"origin", name_of(header.job.origin)},
               {"started_at", iso_8601(header.started_at)}});
  return json;
}

RunHeader Runs::parse_header(const Json& json) {
  const auto time = [&](const char* key) {
    return json.at(key).is_null() ? std::nullopt : parse_iso_8601(json.at(key));
  };
  const Origin origin = json.value("origin", "") == "dag" ? Origin::dag : Origin::config;
  RunHeader header{json.at("run_id"),
                   {geteuid(), origin, json.at("job")},
                   json.at("trigger"),
                   json.at("attempt")};
  if (const auto scheduled_at = time("scheduled_at"))
    header.scheduled_at = std::chrono::floor<std::chrono::seconds>(*scheduled_at);
  header.started_at = time("started_at").value_or(system_clock::now());
  return header;
}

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

Runs::Runs(EventLoop& loop, Archive& archive, const StateFolder& state, std::string agent,
           std::string socket, Ended on_ended)
    : loop_(loop),
      archive_(archive),
      state_(state),
      spool_(state.spool()),
      agent_(std::move(agent)),
      socket_(std::move(socket)),
      on_ended_(std::move(on_ended)) {}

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
    if (!spooled || spooled->header.is_null()) {
      spooled ? spool_.set_aside(run_id) : spool_.remove(run_id);
      continue;
    }
    left.push_back({parse_header(spooled->header), spooled->waits_until});
    if (spooled->shim)
      follow(left.back().header, std::move(spooled->shim));
    else if (!spooled->waits_until)
      over.push_back(left.back().header);
  }
  for (const RunHeader& header : over) close_from_spool(header);
  return left;
}

void Runs::note_wait(const RunHeader& header, double until) const {
  spool_.note_wait(header.run_id, to_json(header), until);
}

Result<pid_t> Runs::spawn_shim(const JobConfig& job, ShimOrders orders,
                               const std::vector<int>& more_descriptors) const {
  orders.socket = socket_;
  orders.open_files = open_files_;
  orders.user = job.user;
  orders.group = job.group;
  orders.env_file = job.env_file;
  orders.directory = job.working_directory;
  orders.has_pam_session = job.has_pam_session;
  orders.variables.merge(job.environment.variables());
  if (!job.name.empty()) orders.variables["TIDEMARK_JOB_NAME"] = job.name;
  orders.expect = job.watch.expect.value_or("");
  orders.redact = job.redact;
  orders.secrets = job.secrets;
  orders.task_env_files = job.task_env_files;
  const Fd input = TRY(file_holding(encode_orders(orders)));
  // A job's shim outlives us, and must not keep our log open.
  const Fd nowhere = TRY(open_file("/dev/null", O_RDWR));
  const int log = orders.run.empty() ? STDERR_FILENO : nowhere.get();
  // It inherits our blocked signals, so a SIGTERM that comes early waits for it.
  Command command{.arguments = {agent_, "shim", job.name},
                  .descriptors = {input.get(), log, log},
                  .environment = shim_environment(),
                  .directory = "/",
                  .own_session = true};
  for (const int fd : more_descriptors) command.descriptors.push_back(fd >= 0 ? fd : nowhere.get());
  const Child shim = TRY(spawn(command));
  if (shim.exec_error) return tl::unexpected(*shim.exec_error);
  return shim.pid;
}

Result<pid_t> Runs::start_helper(const JobConfig& job, ShimOrders orders, const Fd& receipt) const {
  return spawn_shim(job, std::move(orders), {receipt.get()});
}

void Runs::prepare(const JobConfig& job, const RunHeader& header) {
  ReadyRun& ready = ready_[header.run_id];
  if (auto file = spool_.open_for_shim(header.run_id)) ready.spool = *std::move(file);
  ShimOrders orders{.run = dump(to_json(header)),
                    .command = job.command,
                    .input = job.input,
                    .variables = {{"TIDEMARK_RUN_ID", header.run_id}},
                    .limits = {.timeout = job.execution_timeout, .kill_after = job.kill_timeout},
                    .max_memory = job.max_memory,
                    .max_output = job.max_output,
                    .monitored = job.monitoring.enabled,
                    .series = {job.monitoring.interval, job.monitoring.history},
                    .needs = job.resources};
  if (header.job.origin == Origin::dag) {
    orders.document = state_.document(job.name, header.run_id);
    orders.variables["TIDEMARK_SOCKET"] = socket_;
  }
  ready.pid = open_pipe().and_then([&](Pipe go) {
    ready.go = std::move(go.writer);
    return spawn_shim(job, orders, {ready.spool.get(), go.reader.get()});
  });
  if (ready.pid) ready.shim = open_pidfd(*ready.pid);
}

void Runs::call_off(const std::string& run_id) {
  if (ready_.erase(run_id) > 0) spool_.remove(run_id);
}

void Runs::start(const JobConfig& job, const RunHeader& header) {
  if (!ready_.contains(header.run_id)) prepare(job, header);
  ReadyRun ready = std::move(ready_.extract(header.run_id).mapped());
  if (!ready.pid)
    return end_unrun(header, {.command = job.redactor().arguments(job.command),
                              .outcome = Outcome::failure,
                              .error = ready.pid.error().message});
  const char go = Spool::begin(ready.spool, to_json(header), *ready.pid) ? kSpooled : '-';
  if (go != kSpooled) spool_.remove(header.run_id);   // It may say that the run still waits.
  std::ignore = write_all(ready.go.get(), {&go, 1});  // If the shim has died, its pidfd says so.
  follow(header, std::move(ready.shim));
}

void Runs::skip(const JobConfig& job, const RunHeader& header, const std::string& why) {
  call_off(header.run_id);
  end_unrun(header, {.command = job.redactor().arguments(job.command),
                     .outcome = Outcome::skipped,
                     .error = why});
}

void Runs::follow(const RunHeader& header, Fd shim) {
  archive_.tell([header](Watchdog& watchdog) {
    std::ignore = watchdog.open_run(header.job, {header.run_id, header.started_at, true});
  });
  LiveRun& run = live_[{header.job, header.run_id}];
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
  // With no shim, nothing would keep its limits or read its output.
  if (Fd command = spooled ? kill_stray(spooled->command) : Fd()) {
    follow(header, {});
    return await_exit(*find(header), std::move(command));
  }
  const bool is_garbled = spooled && spooled->is_garbled;
  if (is_garbled) spool_.set_aside(header.run_id);
  end_unrun(header,
            {.outcome = Outcome::interrupted,
             .error = is_garbled ? "its result was damaged in the spool"
                                 : "its shim was killed, as at a reboot, and the command with it"});
}

void Runs::end_unrun(const RunHeader& header, RunRecord record) {
  record.started_at = header.started_at;
  const Json unended = without_end(to_json(record));
  if (is_started_by_us(header.job.origin))
    spool_.note_result(header.run_id, to_json(header), {{"record", unended}});
  end(header, unended, {});
}

void Runs::end(const RunHeader& told, const Json& told_record, const KeptOutput& output,
               std::function<void(const Status&)> on_tried) {
  // A shim that was started early does not know which attempt it became.
  const LiveRun* live = find(told);
  const RunHeader header = live != nullptr ? live->header : told;
  Json record = run_fields(header);
  record.update(told_record);
  record.update(run_fields(header));
  const bool ours = is_started_by_us(header.job.origin);
  if (!ours) redact_record(record, redactor_for(header.job));
  auto stored = StoredRun::from(header.job, record, output);
  if (stored && !ours &&
      (stored->summary.size() > kLargestSummary ||
       stored->series.size() + stored->lists.size() > kLargestDetail))
    stored = fail("its record is too large");
  if (!stored) return on_tried(tl::unexpected(stored.error()));
  if (ours) ended_.insert(header.run_id);
  if (ended_.size() > kMostRemembered) ended_.erase(ended_.begin());

  // Its end is announced once: at once if we saw it run, else only if the ledger did not have it.
  const bool was_live = live_.erase({header.job, header.run_id}) > 0;
  const auto announce = [this, header, record] { on_ended_(header, record); };
  Archive::Filing filing{*std::move(stored), std::move(on_tried)};
  if (ours)
    filing.on_stored = [this, id = header.run_id,
                        late = was_live ? nullptr : std::function(announce)](bool fresh) {
      spool_.remove(id);
      if (fresh && late) late();
    };
  if (ours && was_live) announce();  // First, so that no crash leaves it filed without its retry.
  archive_.file(std::move(filing));
}

std::size_t Runs::cancel(const JobKey& job) const {
  const auto runs = of(job);
  for (const LiveRun* run : runs) signal_pidfd(run->shim, SIGTERM);
  return runs.size();
}

void Runs::join(const RunHeader& header, pid_t shim) {
  if (!is_started_by_us(header.job.origin)) return follow(header, {});
  if (find(header) != nullptr || ended_.contains(header.run_id)) return;
  if (Fd process = open_pidfd(shim)) follow(header, std::move(process));
}

LiveRun* Runs::find(const RunHeader& header) {
  const auto found = live_.find({header.job, header.run_id});
  return found == live_.end() ? nullptr : &found->second;
}

void Runs::leave(const RunHeader& header) {
  if (find(header) != nullptr)
    end_unrun(header, {.outcome = Outcome::interrupted, .error = "its agent ended before it did"});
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
