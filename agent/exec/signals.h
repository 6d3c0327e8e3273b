#pragma once

#include <csignal>
#include <optional>

#include "base/files.h"

namespace tidemark {

struct Signal {
  int number;
  pid_t sender;  // 0 for the kernel.
};

// Takes every signal that can be caught through a descriptor. No handler is installed, so the
// dispositions that a command inherits are untouched. Signals stay blocked afterwards, so that a
// second Ctrl-C cannot cut the report short.
class SignalInbox {
 public:
  static Result<SignalInbox> open();

  [[nodiscard]] int fd() const { return fd_.get(); }
  // The next signal that is pending.
  std::optional<Signal> take();

  // The state before open(), which resets an ignored SIGCHLD so that exit statuses are kept for us.
  [[nodiscard]] const sigset_t& original_mask() const { return original_mask_; }
  [[nodiscard]] bool sigchld_was_ignored() const { return sigchld_was_ignored_; }

 private:
  SignalInbox() = default;
  Fd fd_;
  sigset_t original_mask_{};
  bool sigchld_was_ignored_ = false;
};

// Whether the signal is SIGINT, SIGTERM, SIGHUP or SIGQUIT, and this process does not ignore it.
bool asks_to_end(int signal);

// Whether such a signal has been taken from an inbox, or waits to be.
bool was_asked_to_end();

// Lets a blocked signal do to this process what it does by default: stop it, or end it.
void raise_with_default_action(int signal);

}  // namespace tidemark
