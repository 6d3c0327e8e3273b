#pragma once

#include <csignal>
#include <optional>

#include "support/shell.h"

namespace tidemark::test {

int free_port();

// A daemon of the test's own, with its socket, state and jobs' working folder in the scratch
// folder.
class DaemonTest : public ShellTest {
 protected:
  // `jobs` is the list under that key; `more` is any other keys.
  void configure(const std::string& jobs, const std::string& more = "");
  void start_daemon(const std::string& prefix = "");
  void run_daemon(const std::string& jobs, const std::string& more = "") {
    configure(jobs, more);
    start_daemon();
  }
  void stop_daemon(int signal);
  void signal_daemon(int signal) const { kill(daemon_->pid(), signal); }
  [[nodiscard]] pid_t daemon_pid() const { return daemon_->pid(); }
  void TearDown() override;

  // Mounts a small tmpfs on the folder `state`, in a namespace that lasts as long as the test.
  // Gives the prefix with which a command sees it.
  std::string mount_small_disk(const char* size = "1m");
  void fill_disk(const std::string& prefix) const {
    shell(prefix + "sh -c 'cat /dev/zero >state/filler'");
  }
  void free_disk(const std::string& prefix) const { shell(prefix + "rm state/filler"); }

  // What `agent ARGUMENTS --json` prints.
  Json agent(const std::string& arguments) const;
  [[nodiscard]] Json job(const std::string& name) const;
  [[nodiscard]] Json runs(const std::string& name) const {
    return agent("runs -n 1000 " + name)["runs"];
  }
  // Waits until there are that many.
  Json await_runs(const std::string& name, std::size_t count) const;
  Json run_once(const std::string& name) const;

  [[nodiscard]] std::string address() const { return fmt::format("127.0.0.1:{}", port_); }
  std::string http(const std::string& path, const std::string& options = "") const;
  // The value of a series, written as in the exposition, or NaN.
  [[nodiscard]] double metric(const std::string& series) const;

  // A job that runs kHeld says so in the file `held`, and ends once there is a file `go`.
  static constexpr const char* kHeld =
      "echo $$ >>held; until [ -e go ] || ! [ -e held ]; do sleep 0.02; done";
  [[nodiscard]] bool has_lines(const std::string& file, std::size_t count) const;
  static constexpr const char* kToken = "a-token-for-tests-0123456789";

 private:
  int port_ = free_port();
  std::optional<Running> disk_;
  std::optional<Running> daemon_;
};

}  // namespace tidemark::test
