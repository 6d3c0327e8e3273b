// Trees whose CPU time is hard to collect. Each prints the right answer last.
#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "workload.h"

namespace workload {
namespace {

void brief_children() {
  for (int i = 0; i < 300; ++i) {
    fork_child([] { spin(0.002); });
    reap_children();
  }
  print_cpu();
}

void brief_threads() {
  for (int i = 0; i < 60; ++i) std::thread(spin, 0.01).join();
  print_cpu();
}

void orphans() {
  std::array<int, 2> alive{};
  check(pipe(alive.data()) == 0);
  fork_child([] {
    setsid();
    fork_children(3, [](int) {
      spin(0.2);
      declare_own_cpu();
    });
  });
  close(alive[1]);
  reap_children();
  char byte = 0;
  check(read(alive[0], &byte, 1) == 0);
  usleep(50'000);
  print_cpu();
}

void unwaited_children() {
  check(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
  fork_children(4, [](int) {
    spin(0.15);
    declare_own_cpu();
    at_peak();
  });
  reap_children();
  print_cpu();
}

// The thread takes over the leader's id.
void thread_execs() {
  spin(0.2);
  std::thread([] {
    spin(0.2);
    exec_workload("brief-threads");
  }).join();
}

// The kernel makes a thread for the ring, without passing through sched_process_fork.
void io_uring_thread() {
  io_uring_params parameters{};
  parameters.flags = IORING_SETUP_SQPOLL;
  check(syscall(SYS_io_uring_setup, 1, &parameters) >= 0);
}

void in_sequence() {
  for (long i = 1; i < number(); ++i) {
    fork_child([] {});
    reap_children();
  }
  print_cpu();
}

// Each holds 16 pages of its own.
void at_once() {
  const auto parties = static_cast<unsigned>(number());
  char* block = reserve(1);
  const auto join_in = [&](int) {
    for (std::size_t page = 0; page < 16; ++page) block[page * kPage] = 1;
    meet(parties);
  };
  fork_children(static_cast<int>(parties) - 1, join_in);
  join_in(0);
  reap_children();
  print_cpu();
}

void spin_forever() {
  fork_child([] {
    setsid();
    spin(600);
  });
  spin(600);
}

}  // namespace

Catalogue cpu_workloads() {
  return {{"nothing", [] {}},
          {"spin", [] { spin(static_cast<double>(number()) / 1000); }},
          {"spin-forever", spin_forever},
          {"brief-children", brief_children},
          {"brief-threads", brief_threads},
          {"orphans", orphans},
          {"unwaited-children", unwaited_children},
          {"thread-execs", thread_execs},
          {"io-uring-thread", io_uring_thread},
          {"in-sequence", in_sequence},
          {"at-once", at_once}};
}

}  // namespace workload
