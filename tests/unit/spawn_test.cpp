#include "exec/spawn.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace tidemark::test {
namespace {

int wait_status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// Makes a group of this process, and signals it all the while.
int children_hit_by_group_signals() {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  if (setpgid(0, 0) != 0 || pthread_sigmask(SIG_BLOCK, &blocked, nullptr) != 0) return -1;
  const std::jthread sender([](const std::stop_token& done) {
    while (!done.stop_requested()) kill(0, SIGUSR1);
  });
  const Command command{.arguments = {"true"}, .signal_mask = sigset_t{}, .own_group = true};
  int hit = 0;
  for (int i = 0; i < 20; ++i)
    if (const auto child = spawn(command); !child || wait_status_of(child->pid) != 0) ++hit;
  return hit;
}

TEST(Spawn, AChildWithItsOwnGroupGetsNoSignalOfOurs) {
  const pid_t parent = fork();
  if (parent == 0) _exit(children_hit_by_group_signals());
  ASSERT_GT(parent, 0);
  EXPECT_EQ(wait_status_of(parent), 0);
}

}  // namespace
}  // namespace tidemark::test
