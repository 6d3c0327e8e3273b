#include "support/shell.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

namespace tidemark::test {
namespace {

constexpr Seconds kPatience{30};

std::filesystem::path programs() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

[[noreturn]] void become_shell(const std::string& script, const std::filesystem::path& folder) {
  std::filesystem::current_path(folder);
  setenv("PATH", (programs().string() + ':' + environment("PATH")).c_str(), 1);
  setenv("TIDEMARK_SOCKET", (folder / "agent.sock").c_str(), 1);
  setenv("XDG_STATE_HOME", (folder / "state-home").c_str(), 1);
  setenv("TERM", "xterm", 1);
  for (const char* name : {"SUDO_UID", "SUDO_GID", "SUDO_COMMAND", "NO_COLOR", "TIME"})
    unsetenv(name);
  for (int signal = 1; signal < NSIG; ++signal) std::ignore = std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
  _exit(127);
}

}  // namespace

Running::Running(const std::string& script, const std::filesystem::path& folder, Terminal terminal)
    : errors_(memfd_create("stderr", MFD_CLOEXEC)) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  if (terminal == Terminal::yes) {
    int master = -1;
    pid_ = forkpty(&master, nullptr, nullptr, nullptr);
    if (pid_ == 0) become_shell(script, folder);
    output_ = Fd(master);
    input_ = Fd(dup(master));
    return;
  }
  Pipe in = open_pipe().value();
  Pipe out = open_pipe().value();
  pid_ = fork();
  if (pid_ == 0) {
    setsid();
    dup2(in.reader.get(), STDIN_FILENO);
    dup2(out.writer.get(), STDOUT_FILENO);
    dup2(errors_.get(), STDERR_FILENO);
    become_shell(script, folder);
  }
  input_ = std::move(in.writer);
  output_ = std::move(out.reader);
}

Running::~Running() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);  // It may not have made its group yet.
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Running::send(std::string_view text) const { EXPECT_TRUE(write_all(input_.get(), text)); }

bool Running::read_more() {
  if (!wait_readable({output_.get()}, now() + 2 * kPatience))
    throw std::runtime_error("the script is stuck, after: " + unread_);
  std::array<char, 4096> chunk{};
  const ssize_t count = read(output_.get(), chunk.data(), chunk.size());
  if (count > 0) unread_.append(chunk.data(), count);
  return count > 0;
}

std::string Running::read_through(std::string_view text) {
  while (unread_.find(text) == std::string::npos)
    if (!read_more())
      throw std::runtime_error(fmt::format("no '{}' in: {}\n{}", text, unread_,
                                           read_file(path_of(errors_)).value_or("")));
  std::string taken = unread_.substr(0, unread_.find(text) + text.size());
  unread_.erase(0, taken.size());
  return taken;
}

Finished Running::finish() {
  input_ = {};
  while (read_more()) continue;
  siginfo_t ending{};
  waitid(P_PID, pid_, &ending, WEXITED | WNOWAIT);  // Unreaped, it keeps its group's id ours.
  const bool signalled = ending.si_code != CLD_EXITED;
  return {ending.si_status + (signalled ? 128 : 0), signalled, std::move(unread_),
          read_file(path_of(errors_)).value()};
}

Json ShellTest::record_of(const std::string& arguments) const {
  const Finished run = shell(kAgentRun + arguments);
  EXPECT_EQ(run.err, "");
  return record();
}

void ShellTest::share_programs() const {
  std::filesystem::create_directory(scratch.path() / "bin");
  for (const char* name : {"agent", "workload"})
    std::filesystem::copy(programs() / name, scratch.path() / "bin");
}

bool eventually(const std::function<bool()>& holds) {
  for (const Instant deadline = now() + kPatience; now() < deadline;) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

bool is_in_state(pid_t pid, char state) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  return stat.find(fmt::format(") {}", state)) != std::string::npos;
}

bool is_running(pid_t pid) {
  return read_file(fmt::format("/proc/{}/stat", pid)).value_or(") Z").find(") Z") ==
         std::string::npos;
}

}  // namespace tidemark::test
