#include "daemon/jobs/jobs.h"

#include <algorithm>

#include "base/json.h"
#include "tidemark/timetable.h"

namespace tidemark {
namespace {

// Shims are started this long before their slot, and no more than this many.
constexpr Seconds kHeadStart{0.6};
constexpr std::size_t kMostReady = 256;

bool is_scheduled(const Jobs::Job& job) {
  return job.config->enabled && job.config->schedule && !job.state.paused;
}

// Another user's runner is told only the secrets that its tasks are given anyway. The shim hides
// the others.
std::string encode_for_user(DagConfig dag) {
  auto secrets = std::exchange(dag.job.secrets, {});
  const std::string given = encode_dag(dag);
  const auto as_sent = [](const std::string& secret) {
    const std::string quoted = to_json(secret, JsonStyle::bytes);
    return quoted.substr(1, quoted.size() - 2);
  };
  std::erase_if(secrets, [&](const std::string& secret) {
    return given.find(as_sent(secret)) == std::string::npos;
  });
  dag.job.secrets = std::move(secrets);
  return encode_dag(dag);
}

}  // namespace

Jobs::Entry Jobs::Entry::of_dag(std::shared_ptr<const DagConfig> dag, const std::string& agent,
                                const std::string& learned_folder) {
  constexpr Seconds kTimeToWindUp{5};
  JobConfig job = dag->job;
  job.command = {agent, "dag", "run", "--from-daemon"};
  if (job.user.empty()) job.command.insert(job.command.end(), {"--state-folder", learned_folder});
  job.input = job.user.empty() ? encode_dag(*dag) : encode_for_user(*dag);
  for (const TaskConfig& task : dag->tasks)
    job.kill_timeout = std::max(job.kill_timeout, task.options->kill_timeout);
  job.kill_timeout += kTimeToWindUp;
  return {std::make_shared<JobConfig>(std::move(job)), std::move(dag)};
}

JobKey Jobs::Entry::key() const {
  static const uid_t kSelf = geteuid();  // Cached, as listing jobs asks for every key.
  return {kSelf, dag ? Origin::dag : Origin::config, config->name};
}

Jobs::Jobs(JobClock& clock, Launcher& launcher, JobMemory& memory,
           std::map<JobKey, JobState> states)
    : clock_(clock),
      launcher_(launcher),
      memory_(memory),
      remembered_(std::move(states)),
      resume_from_(memory.last_tick()) {}

const Jobs::Job* Jobs::find(const std::string& name) const {
  const auto found = jobs_.find(name);
  return found == jobs_.end() ? nullptr : &found->second;
}

std::optional<JobKey> Jobs::key_for(const std::string& name) const {
  if (const Job* job = find(name)) return job->key();
  for (const Origin origin : {Origin::config, Origin::dag})
    if (JobKey key{geteuid(), origin, name}; launcher_.is_running(key)) return key;
  return std::nullopt;
}

// The ledger may have both a job and a DAG of one name. If `key` has no state of its own, it takes
// over the pause of its namesake.
std::optional<JobState> Jobs::take_remembered(const JobKey& key) {
  const JobKey other{key.owner, key.origin == Origin::dag ? Origin::config : Origin::dag, key.name};
  const auto own = remembered_.extract(key);
  const auto others = remembered_.extract(other);
  if (own) return own.mapped();
  if (!others) return std::nullopt;
  const JobState state{.paused = others.mapped().paused};
  memory_.save_state(other, {});
  memory_.save_state(key, state);
  return state;
}

// The old jobs run up to an instant and the new ones from it, so no slot is lost or doubled.
void Jobs::configure(const std::vector<Entry>& entries) {
  const WallTime time = this_second();
  const WallTime left_off =
      std::min(std::exchange(resume_from_, std::nullopt).value_or(time), time);
  if (left_off == time) tick(time);
  timetable_.clear();
  auto before = std::exchange(jobs_, {});
  for (const auto& [config, dag] : entries) {
    auto kept = before.extract(config->name);
    const bool is_new = kept.empty();
    Job& job = is_new ? jobs_[config->name] : jobs_.insert(std::move(kept)).position->second;
    const bool changes_kind = !is_new && (job.dag == nullptr) != (dag == nullptr);
    if (changes_kind) {
      drop_pending(job, "a job became a DAG, or a DAG a job");
      memory_.save_state(job.key(), {});
    }
    job.config = config;
    job.dag = dag;
    if (changes_kind) memory_.save_state(job.key(), job.state);
    const auto remembered = is_new ? take_remembered(job.key()) : std::nullopt;
    if (remembered) {
      job.state = *remembered;
      await_retry(job);
    } else if (is_new && config->on_missed != OnMissed::skip) {
      memory_.save_state(job.key(), job.state);
    }
    if (!config->enabled) drop_pending(job, "the job was disabled");
    // A job that the ledger does not know may not have existed while the daemon was down.
    const WallTime from = remembered ? left_off : std::max(left_off, time - kLatestStart);
    set_due(job, is_scheduled(job) ? config->schedule->next_after(from) : std::nullopt);
  }
  for (auto& [name, job] : before) {
    drop_pending(job, "the job was removed");
    set_due(job, std::nullopt);
    remembered_[job.key()] = job.state;
  }
  set_alarm();
}

void Jobs::resume(const std::vector<LeftRun>& left) {
  for (const auto& [header, waits_until] : left) {
    const auto found = jobs_.find(header.job);
    if (found == jobs_.end() || found->second.key() != header.key()) {
      if (waits_until) launcher_.skip({}, header, "the job was removed");
      continue;
    }
    Job& job = found->second;
    if (const auto slot = header.scheduled_at;
        job.next_due && slot && *job.next_due <= *slot && *slot <= this_second())
      move_due(job, job.config->schedule->next_after(*slot));
    if (header.attempt == job.state.retry_attempt) set_retry(job, 0, 0);  // This is that retry.
    if (waits_until) resume_wait(job, header, *waits_until);
  }
  for (auto& [name, job] : jobs_) start_waiting(job);
  set_alarm();
}

// A waiting run that is long overdue is treated like any other missed slot.
void Jobs::resume_wait(Job& job, RunHeader header, Moment until) {
  const JobConfig& config = *job.config;
  if (!config.enabled) return launcher_.skip(config, header, "the job was disabled");
  const Seconds left = until - clock_.now();
  if (header.trigger != "missed" && -left < kLatestStart)
    return delay(job, header, std::clamp(left, Seconds::zero(), config.jitter));
  const bool has_another = !job.waiting.empty() || (job.next_due && *job.next_due <= this_second());
  if (config.on_missed == OnMissed::skip || (config.on_missed == OnMissed::run_once && has_another))
    return launcher_.skip(config, header, "the daemon was down when it was to start");
  header.trigger = "missed";
  enqueue(job, std::move(header));
}

void Jobs::stop() {
  const WallTime time = this_second();
  if (timetable_.empty() || timetable_.begin()->first > time) memory_.save_tick(time);
  for (auto& [name, job] : jobs_) set_due(job, std::nullopt);
}

void Jobs::drop_pending(Job& job, const char* why) {
  set_retry(job, 0, 0);
  for (const auto& [run_id, delayed] : std::exchange(job.jittered, {}))
    launcher_.skip(*job.config, delayed.first, why);
  for (const RunHeader& header : std::exchange(job.waiting, {}))
    launcher_.skip(*job.config, header, why);
}

void Jobs::start_reboot_jobs() {
  for (auto& [name, job] : jobs_)
    if (is_scheduled(job) && job.config->schedule->at_reboot())
      launch(job, header_for(job, "reboot"));
}

RunHeader Jobs::header_for(const Job& job, const char* trigger,
                           std::optional<WallTime> slot) const {
  RunHeader header = RunHeader::of(job.key(), trigger, clock_.now());
  header.scheduled_at = slot;
  return header;
}

// The job must not be in the timetable.
void Jobs::set_due(Job& job, std::optional<WallTime> due) {
  if (job.ready) launcher_.call_off(std::exchange(job.ready, std::nullopt)->run_id);
  job.next_due = due;
  if (due) timetable_.emplace(*due, &job);
}

void Jobs::move_due(Job& job, std::optional<WallTime> due) {
  std::erase_if(timetable_, [&](const auto& entry) { return entry.second == &job; });
  set_due(job, due);
}

void Jobs::set_alarm() {
  std::optional<WallTime> due;
  prepare_timer_.reset();
  if (!timetable_.empty()) due = timetable_.begin()->first;
  if (due > clock_.now())
    prepare_timer_ =
        clock_.after(*due - clock_.now() - kHeadStart, [this] { prepare_next_slot(); });
  clock_.set_alarm(due, [this](bool was_set) { on_alarm(was_set); });
}

void Jobs::prepare_next_slot() {
  const WallTime slot = timetable_.begin()->first;
  std::size_t ready = 0;
  for (const auto& [due, job] : timetable_) {
    if (due != slot || ++ready > kMostReady || clock_.now() >= slot) break;
    if (job->ready || job->config->jitter > Seconds::zero()) continue;
    job->ready = header_for(*job, "schedule", slot);
    job->ready->started_at = slot;
    launcher_.prepare(*job->config, *job->ready);
  }
}

void Jobs::on_alarm(bool clock_was_set) {
  const WallTime time = this_second();
  if (clock_was_set)
    for (const auto& [due, job] : std::exchange(timetable_, {}))
      set_due(*job, next_after_step_back(*job->config->schedule, due, time));
  tick(time);
  set_alarm();
}

// After a crash in here, the spool tells which of the slots were taken. A full disk has no spool,
// and there it is better to lose a slot than to run it twice.
void Jobs::tick(WallTime time) {
  if (memory_.is_failing()) memory_.save_tick(time);
  while (!timetable_.empty() && timetable_.begin()->first <= time)
    take_slots(*timetable_.extract(timetable_.begin()).mapped(), time);
  memory_.save_tick(time);
}

void Jobs::take_slots(Job& job, WallTime time) {
  const JobConfig& config = *job.config;
  const DueSlots slots = due_slots(*config.schedule, job.next_due.value_or(time), time);
  const auto ready =
      slots.on_time == job.next_due ? std::exchange(job.ready, std::nullopt) : std::nullopt;
  set_due(job, slots.next);

  std::size_t made_up = config.on_missed == OnMissed::run_all ? slots.missed.size() : 0;
  if (config.on_missed == OnMissed::run_once && !slots.on_time)
    made_up = std::min<std::size_t>(slots.missed.size(), 1);
  made_up = std::min(made_up, kMostMissed - std::min(job.waiting.size(), kMostMissed));
  if (const std::size_t passed = slots.missed.size() - made_up; passed > 0)
    launcher_.skip(config, header_for(job, "missed", slots.missed.front()),
                   fmt::format("{}{} missed", slots.missed.size() == kMostMissed ? "at least " : "",
                               counted(passed, "slot was", "slots were")));
  for (const WallTime slot : std::span(slots.missed).last(made_up))
    enqueue(job, header_for(job, "missed", slot));

  if (slots.on_time) {
    RunHeader header = ready ? *ready : header_for(job, "schedule", slots.on_time);
    if (config.jitter == Seconds::zero())
      launch(job, std::move(header));
    else
      delay(job, header, config.jitter * (arc4random() / 0x1p32));
  }
  start_waiting(job);
}

void Jobs::delay(Job& job, const RunHeader& header, Seconds jitter) {
  launcher_.note_wait(header, clock_.now() + jitter);
  const auto start_late = [this, &job, header] {
    job.jittered.erase(header.run_id);
    launch(job, header);
  };
  job.jittered[header.run_id] = {header, clock_.after(jitter, start_late)};
}

void Jobs::enqueue(Job& job, RunHeader header) {
  launcher_.call_off(header.run_id);
  launcher_.note_wait(header, clock_.now());
  job.waiting.push_back(std::move(header));
}

void Jobs::launch(Job& job, RunHeader header) {
  const Concurrency policy = job.config->concurrency;
  if (policy == Concurrency::allow || !launcher_.is_running(job.key()))
    return run_now(job, std::move(header));
  if (policy == Concurrency::forbid)
    return launcher_.skip(*job.config, header, "the previous run was still going");
  launcher_.cancel(header.key());
  const auto replaced = std::exchange(job.waiting, {});
  enqueue(job, std::move(header));
  for (const RunHeader& earlier : replaced)
    launcher_.skip(*job.config, earlier, "a later run replaced it before it could start");
}

void Jobs::run_now(Job& job, RunHeader header) {
  // This run stands in for a pending retry, so that a job which always fails runs out of them.
  if (job.state.retry_at != 0) header.attempt = job.state.retry_attempt;
  set_retry(job, 0, 0);
  header.started_at = clock_.now();
  launcher_.start(*job.config, header);
}

void Jobs::start_waiting(Job& job) {
  if (job.waiting.empty() || launcher_.is_running(job.key())) return;
  RunHeader next = std::move(job.waiting.front());
  job.waiting.pop_front();
  run_now(job, std::move(next));
}

Result<std::string> Jobs::start(const std::string& name) {
  Job& job = jobs_.at(name);
  const RunHeader header = header_for(job, "manual");
  if (job.config->concurrency == Concurrency::forbid && launcher_.is_running(job.key()))
    return fail(ErrorKind::conflict, "{} is running, and its concurrencyPolicy is Forbid", name);
  launch(job, header);
  return header.run_id;
}

std::size_t Jobs::cancel(const std::string& name) {
  if (const auto job = jobs_.find(name); job != jobs_.end())
    drop_pending(job->second, "it was cancelled");
  return launcher_.cancel({geteuid(), Origin::config, name}) +
         launcher_.cancel({geteuid(), Origin::dag, name});
}

void Jobs::pause(const std::string& name, bool paused) {
  Job& job = jobs_.at(name);
  if (std::exchange(job.state.paused, paused) == paused) return;
  const WallTime time = this_second();
  if (paused) drop_pending(job, "the job was paused");
  move_due(job, is_scheduled(job) ? job.config->schedule->next_after(time) : std::nullopt);
  tick(time);
  memory_.save_state(job.key(), job.state);
  set_alarm();
}

void Jobs::run_ended(const RunHeader& header, bool failed) {
  const auto found = jobs_.find(header.job);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  if (const auto rest = job.config->retry_delay(header.attempt, job.state.paused); failed && rest)
    set_retry(job, unix_time(clock_.now()) + rest->count(), header.attempt + 1);
  start_waiting(job);
}

void Jobs::set_retry(Job& job, double at, int attempt) {
  if (std::exchange(job.state.retry_at, at) == at) return;
  job.state.retry_attempt = attempt;
  memory_.save_state(job.key(), job.state);
  await_retry(job);
}

void Jobs::await_retry(Job& job) {
  job.retry.reset();
  if (job.state.retry_at == 0) return;
  const Seconds left(job.state.retry_at - unix_time(clock_.now()));
  job.retry = clock_.after(std::min(left, job.config->retry.maximum_delay), [this, &job] {
    RunHeader header = header_for(job, "retry");
    header.attempt = job.state.retry_attempt;
    set_retry(job, 0, 0);
    launch(job, std::move(header));
  });
}

}  // namespace tidemark
