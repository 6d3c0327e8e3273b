#include "exec/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace tidemark {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
std::atomic<bool> has_taken_ending_signal = false;

}  // namespace

Result<SignalInbox> SignalInbox::open() {
  sigset_t all;
  sigfillset(&all);
  SignalInbox inbox;
  inbox.fd_ = Fd(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!inbox.fd_) return fail_errno("cannot take signals");
  inbox.sigchld_was_ignored_ = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  sigprocmask(SIG_BLOCK, &all, &inbox.original_mask_);
  return inbox;
}

std::optional<Signal> SignalInbox::take() {
  signalfd_siginfo info{};
  if (read(fd_.get(), &info, sizeof info) <= 0) return std::nullopt;
  if (asks_to_end(static_cast<int>(info.ssi_signo))) has_taken_ending_signal = true;
  return Signal{static_cast<int>(info.ssi_signo), static_cast<pid_t>(info.ssi_pid)};
}

bool asks_to_end(int signal) {
  struct sigaction action{};
  return std::ranges::count(kEndingSignals, signal) > 0 &&
         sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

bool was_asked_to_end() {
  sigset_t pending;
  sigpending(&pending);
  return has_taken_ending_signal || std::ranges::any_of(kEndingSignals, [&](int signal) {
           return sigismember(&pending, signal) == 1 && asks_to_end(signal);
         });
}

void raise_with_default_action(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  const auto disposition = std::signal(signal, SIG_DFL);
  std::ignore = raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
  std::ignore = std::signal(signal, disposition);
}

}  // namespace tidemark
