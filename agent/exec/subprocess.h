// The one way that a helper program is run for its output. The helper has a session of its own, so
// Ctrl-C does not reach it. Destroying a Subprocess that still runs kills its whole process group.
#pragma once

#include "base/files.h"
#include "exec/spawn.h"

namespace tidemark {

class Subprocess {
 public:
  struct Options {
    std::string input;
    Seconds timeout = std::chrono::hours(1);
    bool streams_output = false;  // Whether stdout is a pipe for read_some(), and not stored.
    bool shares_stderr = false;   // Whether stderr goes to ours, and is not stored.
  };

  static Result<Subprocess> start(Command command, const Options& options);
  Subprocess(Subprocess&&) = default;
  Subprocess& operator=(Subprocess&&) = delete;
  ~Subprocess() { kill_group(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] Instant deadline() const { return deadline_; }

  // Gives the helper's wait status if it has ended, and never blocks.
  std::optional<int> poll();
  // For an owner that waits for all of its children itself.
  void note_reaped(int wait_status) { wait_status_ = wait_status; }
  // Waits for the end or the timeout. An error says how the program failed, in its own words too.
  Status wait();

  // Waits for more of the output. Gives 0 at its end, and at the timeout.
  std::size_t read_some(std::span<char> buffer);
  // The first `most` bytes that the helper has written so far.
  [[nodiscard]] std::string output(Bytes most = ~Bytes()) const { return start_of(output_, most); }
  [[nodiscard]] std::string errors(Bytes most = ~Bytes()) const { return start_of(errors_, most); }

 private:
  Subprocess(std::string program, Seconds timeout)
      : program_(std::move(program)), timeout_(timeout), deadline_(now() + timeout) {}
  static std::string start_of(const Fd& file, Bytes most);
  bool ends_by(Instant time);
  void kill_group();

  std::string program_;
  Seconds timeout_;
  Instant deadline_;
  pid_t pid_ = 0;
  Fd output_;  // Empty until the helper has started, and after a move.
  Fd errors_;
  std::optional<int> wait_status_;
  bool output_was_cut_ = false;
};

// Runs a helper to its end. Gives its stdout, if it succeeded.
Result<std::string> output_of(Arguments arguments, std::optional<User> user = {});

}  // namespace tidemark
