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
      : options_(std::move(options)),
        inbox_(std::move(inbox)),
        run_(options_.command.arguments, options_.supervision) {}

  Result<WrappedRun> run() {
    Command& command = options_.command;
    if (!command.signal_mask) command.signal_mask = inbox_.original_mask();
    command.ignores_sigchld = inbox_.sigchld_was_ignored();
    run_.spawned(TRY(spawn(command)));
    for (Companion* companion : options_.companions) companion->started(run_.root());
    while (!run_.done()) wait();
    WrappedRun ended{run_.finish(woken_at_, was_continued_), root_usage_};
    redact(ended.record, options_.redactor);
    for (Companion* companion : options_.companions) companion->ended(ended.record);
    return ended;
  }

 private:
  void wait() {
    std::vector fds{inbox_.fd(), run_.wake_fd()};
    Instant deadline = run_.next_update();
    for (const Companion* companion : options_.companions) {
      std::ranges::copy(companion->wake_fds(), std::back_inserter(fds));
      deadline = std::min(deadline, companion->next_update());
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
      else if (asks_to_end(signal->number) && !run_.root_has_ended())
        run_.cancel();
    }
    // Reap last, since SIGCHLD is read before the SIGTSTP that tells why the command has stopped.
    if (child_changed) reap();
    woken_at_ = now();
    run_.update(woken_at_);
    for (Companion* companion : options_.companions) companion->update();
  }

  void relay(int signal, pid_t sender) {
    const pid_t root = run_.root();
    const bool for_the_group = options_.witness->also_got(signal);
    if (sender == root && !for_the_group) return;  // The command meant its parent, and not itself.
    if (asks_to_end(signal)) run_.note_asked_to_end();
    if (signal == SIGCONT || is_job_control_stop(signal)) asked_to_stop_ = signal != SIGCONT;
    if (run_.root_has_ended()) {
      if (is_job_control_stop(signal)) raise_with_default_action(signal);
    } else if (!for_the_group || getpgid(root) != getpgrp()) {
      kill(root, signal);
    }
  }

  // A shell watches us and not the command, so in job control we stop with it. But whoever stops
  // the command alone will continue it alone, and our limits must hold meanwhile.
  [[nodiscard]] bool must_stop_too(int signal) const {
    if (options_.witness == nullptr) return false;
    if (asked_to_stop_ || signal == SIGTTIN || signal == SIGTTOU) return true;
    const auto terminal = open_file("/dev/tty", O_RDONLY);
    const pid_t group = getpgid(run_.root());
    return terminal && tcgetpgrp(terminal->get()) == group &&
           (signal == SIGTSTP || group != getpgrp());
  }

  void root_stopped(int signal) {
    if (must_stop_too(signal)) {
      raise_with_default_action(signal);
      asked_to_stop_ = false;  // The command may stop anew before we come to read the SIGCONT.
    }
    for (Companion* companion : options_.companions) companion->stopped(signal);
  }

  void reap() {
    int status = 0;
    rusage usage{};
    for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | WUNTRACED, &usage)) > 0;) {
      if (WIFSTOPPED(status)) {
        if (pid == run_.root()) root_stopped(WSTOPSIG(status));
        continue;
      }
      run_.reaped(pid, status, usage);
      if (pid == run_.root()) root_usage_ = usage;
    }
  }

  WrapOptions options_;
  SignalInbox inbox_;
  Supervised run_;
  rusage root_usage_{};
  Instant woken_at_;
  bool asked_to_stop_ = false;
  bool was_continued_ = false;  // During the last wait.
};

}  // namespace

Result<WrappedRun> wrap(WrapOptions options) {
  SignalInbox inbox = TRY(SignalInbox::open());
  return Wrapper(std::move(options), std::move(inbox)).run();
}

}  // namespace tidemark
