#include "daemon/host/host_cron.h"

#include <algorithm>

#include "base/log.h"
#include "daemon/host/host_crontabs.h"
#include "exec/spawn.h"
#include "measure/meter.h"

namespace tidemark {
namespace {

using std::chrono::minutes;

// Trees wait from just before a minute until its jobs have started, or for this long.
constexpr std::chrono::seconds kLead{2};
constexpr Seconds kPatienceForCron{45};
constexpr std::size_t kMostCronTrees = Measuring::kMostTrees / 4;

WallTime minute_of(Moment time) { return std::chrono::floor<minutes>(time + kLead); }

bool is_due_in(const CronLine& line, WallTime minute) {
  return line.schedule.next_after(minute - std::chrono::seconds(1)) == minute;
}

// Blanks at the end, and the CR of a CRLF, are passed on by cron but dropped by our reader.
bool is_start_of(const CronStart& start, const CronLine& line) {
  return start.uid == line.uid && std::ranges::equal(start.arguments, line.command, {}, trim, trim);
}

Declaration declaration_of(const std::string& path, const CronLine& line) {
  return {.schedule = line.schedule.text(),
          .tags = {"integration:cron"},
          .details = {to_json(CrontabDetails{path, line.number, line.user, line.command})}};
}

// The jobs of a crontab that cannot be read stay. If cron cannot read it either, they are missed.
void declare_only(Watchdog& watchdog, const HostCrontabs& crontabs) {
  std::set<JobKey> listed;
  for (const auto& [path, crontab] : crontabs)
    for (const CronLine& line : crontab.lines)
      if (listed.insert(line.key).second) watchdog.declare(line.key, declaration_of(path, line));
  for (const auto& [key, job] : watchdog.jobs()) {
    if (key.origin != Origin::cron || !job.declaration || listed.contains(key)) continue;
    const auto crontab = crontabs.find(
        from_json<CrontabDetails>(job.declaration->details.text).value_or(CrontabDetails()).file);
    const HostCrontab* source = crontab != crontabs.end() ? &crontab->second : nullptr;
    if (source != nullptr && source->is_unreadable) continue;
    // A slip in an edit must not end the watching in silence.
    if (source != nullptr && !source->first_error.empty())
      watchdog.notice(
          key, "its line is gone, or is one that cannot be read, so it is no longer watched: " +
                   printable(source->first_error, 300));
    watchdog.undeclare(key);
  }
}

// Follows the runs that cron has started, and files each when its shell exits.
class CronRuns {
 public:
  CronRuns(const Core& core, CronLookout& lookout) : core_(core), lookout_(lookout) {}

  // `why_unmeasured` is the error to record if the start has no tree.
  void follow(RunHeader header, CronStart start, Redactor redactor,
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

  // Runs that are still going are filed as interrupted.
  void end_all() {
    while (!runs_.empty()) end(runs_.begin()->first);
  }

  // How many trees are held for each user.
  [[nodiscard]] std::map<uid_t, std::size_t> trees() const {
    std::map<uid_t, std::size_t> held;
    for (const auto& [id, run] : runs_)
      if (run.meter) ++held[run.uid];
    return held;
  }

 private:
  struct Run {
    RunHeader header;
    RunRecord record;
    Redactor redactor;
    pid_t pid = 0;
    uid_t uid = 0;
    Instant started;
    std::optional<Meter> meter;
    Fd process;
    EventLoop::Wait exit;
    EventLoop::Wait reading;
  };

  void read(Run& run) {
    if (!run.meter) return;
    run.meter->update(now());
    core_.measuring.wake_clients();
    core_.runs.find(run.header)->take(run.meter->latest());
    run.reading = core_.loop.after(run.meter->next_update() - now(), [this, &run] { read(run); });
  }

  void end(std::uint32_t id) {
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
    core_.runs.end(run.header, std::move(record), {},
                   [name = run.header.job](const Status& stored) {
                     if (!stored) log_error(fmt::format("{}: {}", name, stored.error().message));
                   });
    if (run.meter) core_.measuring.release(run.meter->tree());
    runs_.erase(id);
    core_.measuring.wake_clients();
  }

  Core core_;
  CronLookout& lookout_;
  std::map<std::uint32_t, Run> runs_;
};

// Matches cron's starts to the lines of the crontabs. It exists for as long as cron is watched.
class CronWatch {
 public:
  CronWatch(const Core& core, std::unique_ptr<CronLookout> lookout, const UserQuota& quota)
      : core_(core),
        quota_(quota),
        lookout_(std::move(lookout)),
        runs_(core, *lookout_),
        starts_(core.loop.when(lookout_->wake_fd(), EventLoop::Ready::to_read,
                               [this] { take_starts(); })) {
    refresh(crontabs_, quota_.jobs);
    declare();
    // Cron may have run its jobs while nothing watched, so earlier due times are not missed.
    core_.store.tell([](Watchdog& watchdog) { watchdog.excuse(Origin::cron); });
    booting_ = true;
    begin_minute();
  }

  void stop() { runs_.end_all(); }

  // Declares the jobs to the watchdog. Call it after a reload too, which may bring more secrets.
  void declare() {
    HostCrontabs shown = crontabs_;
    for (auto& [path, crontab] : shown)
      for (CronLine& line : crontab.lines)
        line.command = redactor_for(line).arguments(line.command);
    core_.store.tell(
        [shown = std::move(shown)](Watchdog& watchdog) { declare_only(watchdog, shown); });
  }

 private:
  [[nodiscard]] Redactor redactor_for(const CronLine& line) const {
    Redactor redactor = core_.runs.redactor_for(line.key);
    redactor.add(line.environment.secrets());
    return redactor;
  }

  bool reread() {
    const bool changed = refresh(crontabs_, quota_.jobs);
    if (changed) declare();
    return changed;
  }

  void begin_minute() {
    const auto time = wall_clock();
    minute_ = minute_of(time);
    reread();
    offer();
    patience_ = core_.loop.after(kPatienceForCron, [this] {
      minute_.reset();
      offer();
    });
    next_minute_ = core_.loop.after(minute_of(time) + minutes(1) - kLead - time, [this] {
      booting_ = false;
      begin_minute();
    });
  }

  [[nodiscard]] bool is_awaited(const CronLine& line) const {
    if (!minute_) return false;
    if (line.schedule.at_reboot()) return booting_ && line.started_in == WallTime();
    return line.started_in != *minute_ && is_due_in(line, *minute_);
  }

  void offer() {
    auto held = runs_.trees();
    std::size_t all = 0;
    for (const auto& [uid, count] : held) all += count;
    std::map<uid_t, std::size_t> wanted;
    for (const auto& [path, crontab] : crontabs_)
      for (const CronLine& line : crontab.lines) {
        if (!is_awaited(line)) continue;
        const std::size_t most = line.key.owner == 0 ? kMostCronTrees : quota_.live_runs;
        // A second tree is a spare: cron's mailer looks like a job until its arguments are read.
        for (int i = 0; i < 2 && all < kMostCronTrees && held[line.uid] < most; ++i, ++all) {
          ++wanted[line.uid];
          ++held[line.uid];
        }
      }
    offered_ = lookout_->offer(wanted);
    core_.measuring.rest_soon();
  }

  // Lines can share a command. Their variables tell them apart, and then their schedules.
  CronLine* line_of(const CronStart& start, WallTime minute) {
    const auto fit = [&](const CronLine& line) {
      const auto is_set = [&](const std::string& variable) {
        return std::ranges::count(start.environment, variable) > 0;
      };
      const bool is_due = is_due_in(line, minute);
      const auto variables = environment_entries(line.environment.variables());
      return std::tuple((is_due || line.schedule.at_reboot()) && line.started_in != minute, is_due,
                        std::ranges::all_of(variables, is_set), variables.size());
    };
    CronLine* best = nullptr;
    for (auto& [path, crontab] : crontabs_)
      for (CronLine& line : crontab.lines)
        if (is_start_of(start, line) && (best == nullptr || fit(line) > fit(*best))) best = &line;
    return best;
  }

  void take(CronStart start) {
    const auto started_at = wall_clock() - (now() - start.at);
    const WallTime minute = minute_of(started_at);
    CronLine* line = line_of(start, minute);
    if (line == nullptr && reread()) line = line_of(start, minute);
    if (line == nullptr) {
      lookout_->forget(start.id);
      return;
    }
    std::string why_unmeasured = is_awaited(*line) ? "too many of cron's jobs ran at once"
                                                   : "it started when it was not due";
    if (!offered_) why_unmeasured = offered_.error().message;
    line->started_in = minute;
    RunHeader header = RunHeader::of(line->key, "cron", started_at);
    if (is_due_in(*line, minute)) header.scheduled_at = minute;
    runs_.follow(std::move(header), std::move(start), redactor_for(*line), why_unmeasured);
  }

  void take_starts() {
    for (CronStart& start : lookout_->take_starts()) take(std::move(start));
    offer();
  }

  Core core_;
  const UserQuota& quota_;
  std::unique_ptr<CronLookout> lookout_;
  CronRuns runs_;
  HostCrontabs crontabs_;
  std::optional<WallTime> minute_;  // The minute whose jobs are awaited.
  bool booting_ = false;
  Status offered_;
  EventLoop::Wait starts_;
  EventLoop::Wait patience_;
  EventLoop::Wait next_minute_;
};

class HostCron final : public Feature {
 public:
  explicit HostCron(const Core& core) : core_(core) {}

  void configure(const Config& config) override {
    quota_ = config.quota;
    if (!config.host_cron) stop();
    if (watch_) watch_->declare();
    if (config.host_cron && !watch_) {
      if (auto lookout = core_.measuring.watch_cron())
        watch_.emplace(core_, *std::move(lookout), quota_);
      else
        log_error(
            fmt::format("the host's cron is not watched: {}; use 'agent run --name' in its lines",
                        lookout.error().message));
    }
    if (!watch_) core_.store.tell([](Watchdog& watchdog) { declare_only(watchdog, {}); });
  }

  void stop() override {
    if (watch_) watch_->stop();
    watch_.reset();
  }

 private:
  Core core_;
  UserQuota quota_;
  std::optional<CronWatch> watch_;
};

}  // namespace

std::unique_ptr<Feature> open_host_cron(const Core& core) {
  return std::make_unique<HostCron>(core);
}

}  // namespace tidemark
