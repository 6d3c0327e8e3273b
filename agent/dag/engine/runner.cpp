#include "dag/engine/runner.h"

#include <algorithm>

#include "base/units.h"
#include "exec/grant.h"

namespace tidemark {
namespace {

constexpr Seconds kBetweenLooksWhenTight{0.01};
constexpr Seconds kBetweenLooksWithRoom{0.1};

// A run is brisk while this many tasks end within kBriskLap.
constexpr int kEndsInALap = 50;
constexpr Seconds kBriskLap{0.1};

Amount whole_mib(Bytes size) { return static_cast<Amount>((size + kMiB - 1) / kMiB); }

}  // namespace

Runner::Runner(DagRun& run, TaskExecutor& executor, std::vector<RunListener*> listeners)
    : run_(run),
      dispatcher_(run.dispatcher),
      executor_(executor),
      listeners_(std::move(listeners)),
      memory_capacity_(run.on_cluster ? 0 : amount_of(run.workload.config.pool, kMemoryMb) * kMiB) {
}

void Runner::run(SignalInbox& signals) {
  while (true) {
    if (may_sprint()) sprint(signals);
    while (const auto signal = signals.take()) take_signal(signal->number);
    advance();
    if (dispatcher_.finished()) break;
    wait(signals);
  }
  if (cancelling_) executor_.signal_all(SIGKILL);
  run_.duration = run_.elapsed();
  for (RunListener* listener : listeners_) listener->finished();
}

// A sprint would be slow to hear the daemon's grants.
bool Runner::may_sprint() const {
  return run_.is_brisk && now() - lap_began_ < kBriskLap && run_.grants.wake_fd() < 0 &&
         run_.reader == Reader::keeping_up && !dispatcher_.finished();
}

// A signal ends the sprint, since a task that is being started would miss what is passed on.
void Runner::sprint(SignalInbox& signals) {
  std::optional<Signal> signal;
  executor_.sprint([&] {
    while (!signal && (signal = signals.take()))
      if (signal->number == SIGCHLD) signal.reset();
    if (!signal) advance();
    return !signal && may_sprint();
  });
  if (signal) take_signal(signal->number);
}

void Runner::wait(const SignalInbox& signals) {
  if (run_.reader != heeded_reader_) return;
  std::vector fds{signals.fd(), run_.grants.wake_fd()};
  executor_.add_wake_fds(fds);
  Instant until =
      std::min({executor_.next_update(), run_.grants.next_update(), next_look_, deadline()});
  if (!attempts_.empty()) until = std::min(until, passing_on_.due());
  if (const auto at = dispatcher_.wake_at(); at && run_.reader != Reader::behind)
    until = std::min<Instant>(until, run_.started + *at);
  for (const RunListener* listener : listeners_) until = std::min(until, listener->next_update());
  wait_readable(fds, until);
}

// Tasks have process groups of their own, so the terminal's signals come to us alone.
void Runner::take_signal(int signal) {
  if (signal == SIGTSTP) {
    executor_.signal_all(SIGSTOP);
    raise_with_default_action(SIGTSTP);
    executor_.signal_all(SIGCONT);
  } else if (signal == SIGCONT) {
    executor_.note_was_stopped();
  } else if (signal != SIGCHLD && asks_to_end(signal)) {
    run_.cancelled_by = run_.cancelled_by.value_or(signal);
    // Only a second Ctrl-C kills at once, since a supervisor may send its SIGTERM twice.
    if (!cancelling_ || signal == SIGINT) cancel();
  }
}

void Runner::cancel() {
  dispatcher_.cancel();
  for (const auto& [task, attempt] : attempts_) executor_.cancel(task, cancelling_);
  cancelling_ = true;
}

Instant Runner::deadline() const {
  const auto& timeout = run_.workload.config.job.execution_timeout;
  return timeout && !cancelling_ ? run_.started + *timeout : Instant::max();
}

void Runner::advance() {
  if (now() >= deadline()) {
    run_.timed_out = true;
    run_.note("the run passed its executionTimeout");
    cancel();
  }
  heed_reader();
  executor_.update(*this);
  if (dispatcher_.stopped()) executor_.stop_starting();
  // No task is admitted on a stale look.
  const bool may_admit = memory_capacity_ > 0 && dispatcher_.count(TaskState::ready) > 0;
  if (now() >= next_look_ || (may_admit && now() >= last_look_ + kBetweenLooksWhenTight))
    look_at_memory();
  dispatch();
  passing_on_.if_due([this] { pass_on_lines(); });
  for (RunListener* listener : listeners_) listener->update();
}

void Runner::heed_reader() {
  heeded_reader_ = run_.reader;
  executor_.hold_output(run_.reader == Reader::behind);
  if (run_.reader == Reader::cut_off && !cancelling_) {
    run_.cancelled_by = SIGPIPE;
    cancel();
  }
}

// Output is held so that the lines of tasks do not interleave. That is needless for a task that
// runs alone, and once nobody reads.
void Runner::pass_on_lines() {
  const bool runs_alone =
      attempts_.size() == 1 && run_.count_waiting() == dispatcher_.count(TaskState::blocked);
  if (run_.reader == Reader::gone)
    for (const auto& [task, attempt] : attempts_) executor_.pass_on_all(task, *this);
  else if (runs_alone)
    executor_.pass_on_lines(attempts_.begin()->first, *this);
}

void Runner::look_at_memory() {
  const Seconds time = run_.elapsed();
  for (const auto& [task, attempt] : attempts_)
    memory_.observe(task, executor_.memory_in_use(task), time);
  if (!attempts_.empty())
    run_.peak_memory = std::max(run_.peak_memory.value_or(0), memory_.in_use());
  if (const auto victim = dispatcher_.stopped() ? std::nullopt : memory_.choose_victim()) {
    attempts_.at(*victim).evicted = true;
    executor_.cancel(*victim, true);
  }
  last_look_ = now();
  next_look_ = Instant::max();
}

// Keeps free what running tasks are likely to take beyond their grants.
void Runner::reserve_for_growth() {
  if (memory_capacity_ == 0) return;
  const Bytes expected = memory_.expected();
  const Bytes beyond = expected - memory_.granted();
  dispatcher_.withhold(kMemoryMb, whole_mib(beyond));
  dispatcher_.hold_back(beyond > 0 && expected >= memory_capacity_
                            ? "is held back: running tasks may need all of the pool's memory"
                            : "");
  const Seconds pause =
      expected > memory_capacity_ / 2 ? kBetweenLooksWhenTight : kBetweenLooksWithRoom;
  if (!attempts_.empty()) next_look_ = std::min<Instant>(next_look_, now() + pause);
}

void Runner::watch(TaskIndex task) {
  const MemoryFrom from = run_.tasks[task].memory_from;
  memory_.begin(task,
                {.grant = amount_of(dispatcher_.need(task), kMemoryMb) * kMiB,
                 .known = from == MemoryFrom::declared || from == MemoryFrom::learned,
                 .may_be_requeued = run_.config(task).options->retry.maximum_retries != 0,
                 .kind = kind_of(run_.config(task))},
                run_.elapsed());
}

// A start can fail at once, and so make room for another.
void Runner::dispatch() {
  while (true) {
    for (const TaskIndex task : dispatcher_.take_dropped()) {
      run_.grants.release(task, Outcome::skipped);
      memory_.end(task, std::nullopt);
    }
    admit();
    std::ranges::move(run_.grants.take_answers(), std::back_inserter(answers_));
    if (answers_.empty()) return;
    while (!answers_.empty()) {
      auto answer = std::move(answers_.front());
      answers_.pop_front();
      if (dispatcher_.state(answer.task) == TaskState::admitted) start(std::move(answer));
    }
  }
}

// A task of unknown size asks for no memory, unless there is no room for a task of its kind. Gives
// whether the task must join the line again, for more than it was admitted with.
bool Runner::revise_guess(TaskIndex task) {
  MemoryFrom& from = run_.tasks[task].memory_from;
  if (from != MemoryFrom::nowhere && from != MemoryFrom::alike) return false;
  const Amount asked = amount_of(dispatcher_.need(task), kMemoryMb);
  const Bytes alike = memory_.guess(kind_of(run_.config(task)));
  const Bytes guess = alike > 0 ? alike : memory_.blind_guess();
  if (guess > memory_.room() && whole_mib(guess) > asked) {
    from = MemoryFrom::alike;
    dispatcher_.set_need(task, kMemoryMb, whole_mib(guess));
    return true;
  }
  // A blind guess is good enough to wait for, but not to hold.
  if (asked > whole_mib(alike)) {
    if (alike == 0) from = MemoryFrom::nowhere;
    dispatcher_.set_need(task, kMemoryMb, whole_mib(alike));
    dispatcher_.resize(task, kMemoryMb, whole_mib(alike));
  }
  return false;
}

void Runner::admit() {
  reserve_for_growth();
  if (run_.reader == Reader::behind) return;
  const Seconds time = run_.elapsed();
  for (; const auto task = dispatcher_.admit_next(time); reserve_for_growth()) {
    if (revise_guess(*task)) {
      dispatcher_.requeue(*task, time);
      continue;
    }
    watch(*task);
    run_.grants.ask(*task, dispatcher_);
  }
}

Launch Runner::launch_for(TaskIndex task, Attempt& attempt) const {
  const TaskConfig& config = run_.config(task);
  const Amounts& needs = attempt.grant.needs;
  Launch launch{.task = task,
                .config = &config,
                .grant = needs,
                .memory_limit = config.options->max_memory,
                .variables = grant_variables(needs, attempt.grant.gpus),
                .redactor = &run_.redactor};
  // A task that has asked for no GPU must not find those of the others.
  if (amount_of(run_.workload.config.pool, kGpu) > 0) launch.variables["CUDA_VISIBLE_DEVICES"];
  launch.variables["TIDEMARK_DAG_NAME"] = run_.workload.config.job.name;
  launch.variables["TIDEMARK_TASK_ID"] = config.id;
  launch.variables["TIDEMARK_ATTEMPT"] = std::to_string(run_.tasks[task].attempts);

  const Bytes granted = amount_of(needs, kMemoryMb) * kMiB;
  attempt.limited_to_grant = config.enforce_memory && amount_of(config.resources, kMemoryMb) > 0 &&
                             granted < launch.memory_limit.value_or(granted + 1);
  if (attempt.limited_to_grant) launch.memory_limit = granted;
  return launch;
}

void Runner::start(GrantSource::Answer answer) {
  const TaskIndex task = answer.task;
  TaskRun& progress = run_.tasks[task];
  ++progress.attempts;
  progress.started = run_.elapsed();
  dispatcher_.start(task, progress.started);
  Attempt& attempt = attempts_[task] = {answer.grant.value_or(PoolGrant())};
  watch(task);  // Anew, since the grant may have been long in coming.
  run_.timeline.add(progress.started, attempt.grant.needs, 1);
  for (RunListener* listener : listeners_) listener->started(task, attempt.grant.needs);
  if (answer.grant)
    executor_.start(launch_for(task, attempt), *this);
  else
    ended(task, unstarted_record(run_.config(task), answer.grant.error()));
}

void Runner::launched(TaskIndex task, std::string_view handle, pid_t root) {
  for (RunListener* listener : listeners_) listener->launched(task, handle);
  run_.grants.launched(task, root);
}

void Runner::wrote(TaskIndex task, std::string_view out, std::string_view err) {
  for (RunListener* listener : listeners_) listener->wrote(task, out, err);
}

void Runner::ended(TaskIndex task, RunRecord record) {
  const Attempt attempt = std::move(attempts_.extract(task).mapped());
  if (attempt.grant.granted_at && !run_.on_cluster) record.grant = attempt.grant;
  if (attempt.evicted && record.outcome != Outcome::success)
    record.error = "ended because the pool's memory was overdrawn";
  redact(record, run_.redactor);
  const AttemptBrief& brief = run_.tasks[task].last.emplace(AttemptBrief::of(record));
  memory_.end(task, brief.memory);
  if (brief.memory && !run_.on_cluster)
    run_.peak_memory = std::max(run_.peak_memory.value_or(0), *brief.memory);
  note_pace(record);
  run_.queued.erase(task);
  run_.grants.release(task, *record.outcome);
  run_.timeline.add(run_.elapsed(), attempt.grant.needs, -1);
  settle(task, attempt, record);
  for (RunListener* listener : listeners_) listener->ended(task, record);
}

void Runner::note_pace(const RunRecord& record) {
  if (++ends_ % kEndsInALap == 0)
    run_.is_brisk = now() - std::exchange(lap_began_, now()) < kBriskLap;
  if (record.duration >= kBriskLap || now() - lap_began_ >= kBriskLap) run_.is_brisk = false;
}

void Runner::queued(TaskIndex task, std::string_view why) {
  if (!why.empty())
    run_.queued[task] = why;
  else if (run_.queued.erase(task) > 0)
    run_.tasks[task].started = run_.elapsed();
}

void Runner::noted(std::string text) {
  for (RunListener* listener : listeners_) listener->noted(text);
  run_.note(std::move(text));
}

void Runner::settle(TaskIndex task, const Attempt& attempt, const RunRecord& record) {
  const Seconds time = run_.elapsed();
  if (record.outcome == Outcome::success)
    return dispatcher_.finish(task, TaskState::succeeded, time);
  if (record.outcome == Outcome::skipped) return dispatcher_.finish(task, TaskState::skipped, time);
  if (cancelling_ && record.outcome == Outcome::cancelled)
    return dispatcher_.finish(task, TaskState::cancelled, time);
  const RetryPolicy& retry = run_.config(task).options->retry;
  const auto delay = attempt.evicted ? Seconds() : retry.delay_after(++run_.tasks[task].failures);
  if (!delay || dispatcher_.stopped()) return dispatcher_.finish(task, TaskState::failed, time);
  raise_memory(task, attempt, record);
  dispatcher_.requeue(task, time + *delay);
}

// An attempt that was cut short for its memory had not reached its peak.
void Runner::raise_memory(TaskIndex task, const Attempt& attempt, const RunRecord& record) {
  const bool at_limit =
      (attempt.limited_to_grant || run_.on_cluster) && record.limit == Limit::max_memory;
  const bool oom_killed = record.used(&Resources::oom_kills) > 0U;
  if (!at_limit && !attempt.evicted && !oom_killed) return;
  const Amount had = amount_of(attempt.grant.needs, kMemoryMb);
  const Amount used = whole_mib(run_.tasks[task].last->memory.value_or(0));
  if (!at_limit && used < had) return;
  dispatcher_.set_need(task, kMemoryMb, 2 * (at_limit && had > 0 ? had : used));
  run_.tasks[task].memory_from = MemoryFrom::raised;
}

}  // namespace tidemark
