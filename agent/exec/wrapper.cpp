#include "exec/wrapper.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "exec/signals.h"

namespace tidemark {
namespace {

bool is_job_control_stop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

class Wrapper {
 public:
  Wrapper(WrapOptions options, SignalInbox inbox)
      : options_(std::move(options)), meter_(options_.meter), inbox_(std::move(inbox)) {}

  Result<WrappedRun> run() {
    TRY(start());
    while (!done()) wait();
    return finish();
  }

 private:
  Status start();
  [[nodiscard]] bool done() const;
  void wait();
  void relay(int signal, pid_t sender);
  void cancel();
  [[nodiscard]] bool must_stop_too(int signal) const;
  void root_stopped(int signal);
  void reap();
  WrappedRun finish();

  WrapOptions options_;
  Meter* meter_;
  SignalInbox inbox_;
  std::optional<LimitKeeper> limits_;
  WrappedRun run_;
  Instant started_;
  Instant ended_;
  pid_t root_ = 0;
  std::optional<int> wait_status_;
  bool asked_to_stop_ = false;
  bool asked_to_end_ = false;
  bool was_continued_ = false;  // During the last wait.
};

Status Wrapper::start() {
  Command& command = options_.command;
  if (!command.signal_mask) command.signal_mask = inbox_.original_mask();
  command.ignores_sigchld = inbox_.sigchld_was_ignored();
  if (meter_ != nullptr) meter_->tree().expect_root();
  run_.record = {.command = command.arguments, .started_at = std::chrono::system_clock::now()};
  started_ = now();
  const Child child = TRY(spawn(command));
  root_ = child.pid;
  if (meter_ != nullptr) meter_->tree().spawned(root_);
  if (child.exec_error) {
    run_.record.error = child.exec_error->message;
    meter_ = nullptr;
  }
  for (Companion* companion : options_.companions) companion->started(root_);
  if (meter_ == nullptr) return {};
  meter_->start(started_);
  limits_.emplace(meter_->tree(), options_.limits, started_, options_.ends_its_tree ? root_ : 0);
  return {};
}

bool Wrapper::done() const {
  if (!wait_status_ || !limits_) return wait_status_.has_value();
  if (limits_->ending()) return !limits_->still_ending(now());
  return !options_.wait_tree || asked_to_end_ || meter_->tree().empty();
}

void Wrapper::wait() {
  std::vector fds{inbox_.fd()};
  Instant deadline = Instant::max();
  for (const Companion* companion : options_.companions) {
    std::ranges::copy(companion->wake_fds(), std::back_inserter(fds));
    deadline = std::min(deadline, companion->next_update());
  }
  if (limits_) {
    fds.push_back(meter_->tree().wake_fd());
    deadline = std::min({deadline, meter_->next_update(), limits_->next_check()});
  }
  wait_readable(fds, deadline);
  bool child_changed = false;
  was_continued_ = false;
  while (const auto signal = inbox_.take()) {
    was_continued_ |= signal->number == SIGCONT;
    if (signal->number == SIGCHLD)
      child_changed = true;
    else if (options_.witness != nullptr)
      relay(signal->number, signal->sender);
    else if (asks_to_end(signal->number))
      cancel();
  }
  // Last, since SIGCHLD is read before the SIGTSTP that tells why the command has stopped.
  if (child_changed) reap();
  ended_ = now();
  if (limits_ && wait_status_) meter_->tree().update();
  if (limits_ && !done()) meter_->update(ended_);  // No reading may lie past the end.
  for (Companion* companion : options_.companions) companion->update();
  if (!limits_) return;
  // Whether a command that has ended by itself was too slow is judged by its final figures.
  if (!done() || meter_->tree().over_memory_limit()) limits_->check(ended_);
}

void Wrapper::relay(int signal, pid_t sender) {
  const bool for_the_group = options_.witness->also_got(signal);
  if (sender == root_ && !for_the_group) return;  // It meant its parent, and not itself.
  asked_to_end_ |= asks_to_end(signal);
  if (signal == SIGCONT || is_job_control_stop(signal)) asked_to_stop_ = signal != SIGCONT;
  if (wait_status_) {
    if (is_job_control_stop(signal)) succumb_to(signal);
  } else if (!for_the_group || getpgid(root_) != getpgrp()) {
    kill(root_, signal);
  }
}

void Wrapper::cancel() {
  if (wait_status_) return;
  asked_to_end_ = true;
  if (limits_)
    limits_->cancel(now());
  else
    kill(root_, SIGKILL);
}

// A shell watches us and not the command, so in job control we stop with it. But whoever stops the
// command alone will continue it alone, and our limits must hold meanwhile.
bool Wrapper::must_stop_too(int signal) const {
  if (options_.witness == nullptr) return false;
  if (asked_to_stop_ || signal == SIGTTIN || signal == SIGTTOU) return true;
  const auto terminal = open_file("/dev/tty", O_RDONLY);
  const pid_t group = getpgid(root_);
  return terminal && tcgetpgrp(terminal->get()) == group &&
         (signal == SIGTSTP || group != getpgrp());
}

void Wrapper::root_stopped(int signal) {
  if (must_stop_too(signal)) {
    succumb_to(signal);
    asked_to_stop_ = false;  // The command may stop anew before we come to read the SIGCONT.
  }
  for (Companion* companion : options_.companions) companion->stopped(signal);
}

void Wrapper::reap() {
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | WUNTRACED, &usage)) > 0;) {
    if (WIFSTOPPED(status)) {
      if (pid == root_) root_stopped(WSTOPSIG(status));
      continue;
    }
    if (meter_ != nullptr) meter_->tree().reaped(pid, status, usage);
    if (pid != root_) continue;
    wait_status_ = status;
    run_.usage = usage;
  }
}

WrappedRun Wrapper::finish() {
  RunRecord& record = run_.record;
  record.duration = ended_ - started_;
  const RunEnd end = options_.wait_tree ? RunEnd::of_tree : RunEnd::of_root;
  if (limits_) finish_measuring(record, *meter_, *limits_, ended_, end, was_continued_);
  note_ending(record, wait_status_.value_or(0), limits_, asked_to_end_);
  options_.redactor.hide_in(record);
  return std::move(run_);
}

}  // namespace

Result<WrappedRun> wrap(WrapOptions options) {
  SignalInbox inbox = TRY(SignalInbox::open());
  return Wrapper(std::move(options), std::move(inbox)).run();
}

void finish_measuring(RunRecord& record, Meter& meter, LimitKeeper& limits, Instant seen_at,
                      RunEnd end, bool was_stopped) {
  const bool is_timed = meter.finish(record, seen_at, limits.ending() ? RunEnd::of_tree : end);
  limits.check_afterwards(is_timed ? std::optional(record.duration) : std::nullopt,
                          record.resources->cpu_total());
  if (!is_timed && was_stopped)
    record.resources->notes.emplace_back(
        "the agent was stopped when the command ended, so the wall time is an upper bound");
}

void note_ending(RunRecord& record, int wait_status, const std::optional<LimitKeeper>& limits,
                 bool asked_to_end) {
  if (WIFSIGNALED(wait_status))
    record.signal = WTERMSIG(wait_status);
  else
    record.exit_code = WEXITSTATUS(wait_status);
  if (limits) record.limit = limits->passed();

  if (record.limit)
    record.outcome = record.limit == Limit::timeout ? Outcome::timeout : Outcome::failure;
  else if (wait_status != 0 || (limits && limits->ending()))
    record.outcome = asked_to_end ? Outcome::cancelled : Outcome::failure;
}

int exit_status(const RunRecord& record) {
  constexpr int kSignalled = 128;
  constexpr int kLimited = 124;  // As timeout(1) has it.
  const int status = record.signal ? kSignalled + *record.signal : record.exit_code.value_or(0);
  return status == 0 && record.limit ? kLimited : status;
}

}  // namespace tidemark
