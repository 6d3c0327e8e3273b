#include "exec/group_witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace tidemark {
namespace {

// pkill must not take the witness for the agent: a signal to both would pass for the group's.
void take_another_name() {
  const char* name = "group-witness";
  prctl(PR_SET_NAME, name);
  const std::size_t room = read_file("/proc/self/cmdline").value_or("").size();
  if (room > 0) std::strncpy(program_invocation_name, name, room - 1);
}

[[noreturn]] void answer_questions(int channel) {
  take_another_name();
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(standard);
  for (int signal = 0; read(channel, &signal, sizeof signal) > 0;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    // systemd and Slurm end a job by signalling its processes one after another.
    const timespec patience{.tv_nsec = signal == SIGTERM ? 20'000'000 : 0};
    const bool got = sigtimedwait(&asked, nullptr, &patience) == signal;
    if (write(channel, &got, sizeof got) < 0) break;
  }
  _exit(0);
}

}  // namespace

GroupWitness::GroupWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  channel_ = Fd(ends[0]);
  const Fd far_end(ends[1]);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  // Unlike a child of fork(), this child sends no SIGCHLD, and a plain wait passes over it.
  pid_ = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (pid_ == 0) {
    channel_ = {};
    answer_questions(far_end.get());
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

GroupWitness::~GroupWitness() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, __WCLONE);
}

bool GroupWitness::also_got(int signal) {
  bool got = false;
  // The child may have been stopped or killed, and is then not asked again.
  if (send(channel_.get(), &signal, sizeof signal, MSG_NOSIGNAL) < 0 ||
      !wait_readable({channel_.get()}, now() + Seconds(1)) ||
      read(channel_.get(), &got, sizeof got) <= 0)
    channel_ = {};
  return got;
}

}  // namespace tidemark
