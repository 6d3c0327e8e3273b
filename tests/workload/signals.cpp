#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "workload.h"

namespace workload {
namespace {

// Prints the name of each signal as it comes, up to a SIGUSR2.
void name_signals() {
  sigset_t named;
  sigemptyset(&named);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2})
    sigaddset(&named, signal);
  sigprocmask(SIG_BLOCK, &named, nullptr);
  dprintf(STDOUT_FILENO, "ready\n");
  for (int signal = 0; signal != SIGUSR2;) {
    signal = sigwaitinfo(&named, nullptr);
    if (signal > 0) dprintf(STDOUT_FILENO, "%s\n", sigabbrev_np(signal));
  }
}

}  // namespace

Catalogue signal_workloads() { return {{"name-signals", name_signals}}; }

}  // namespace workload
