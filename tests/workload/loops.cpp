// The worst cases for the hooks. Each prints the nanoseconds of one event in its quickest round.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "workload.h"

namespace workload {
namespace {

void time_rounds(double events, const std::function<void()>& round) {
  using std::chrono::steady_clock;
  auto quickest = steady_clock::duration::max();
  for (int i = 0; i < 40; ++i) {
    const auto began = steady_clock::now();
    round();
    quickest = std::min(quickest, steady_clock::now() - began);
  }
  dprintf(STDOUT_FILENO, "%f\n",
          std::chrono::duration<double, std::nano>(quickest).count() / events);
}

void faults() {
  time_rounds(16.0 * kMiB / kPage, [] { release(allocate(16), 16); });
}

void forked_faults() {
  fork_child(faults);
  reap_children();
}

void switches() {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  check(pipe(there.data()) == 0 && pipe(back.data()) == 0);
  char byte = 0;
  fork_child([&] {
    close(there[1]);
    while (read(there[0], &byte, 1) == 1) check(write(back[1], &byte, 1) == 1);
  });
  time_rounds(2000, [&] {
    for (int i = 0; i < 1000; ++i)
      check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
  });
  close(there[1]);
  reap_children();
}

void forks() {
  time_rounds(50, [] {
    for (int i = 0; i < 50; ++i) {
      fork_child([] {});
      reap_children();
    }
  });
}

}  // namespace

Catalogue loop_workloads() {
  return {{"faults", faults},
          {"forked-faults", forked_faults},
          {"switches", switches},
          {"forks", forks}};
}

}  // namespace workload
