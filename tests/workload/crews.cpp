// Threads and processes that share work in known ways, each for NUMBER milliseconds.
#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "workload.h"

namespace workload {
namespace {

using CrewClock = std::chrono::steady_clock;

CrewClock::time_point end_of_shift() {
  return CrewClock::now() + std::chrono::milliseconds(number());
}

// The first worker gets a CPU to itself, where a scheduler might stack all on one.
void take_seat(std::size_t worker) {
  cpu_set_t set;
  check(sched_getaffinity(0, sizeof set, &set) == 0);
  std::vector<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &set)) allowed.push_back(cpu);
  CPU_ZERO(&set);
  CPU_SET(worker == 0 ? allowed.back() : allowed.front(), &set);
  check(sched_setaffinity(0, sizeof set, &set) == 0);
}

// Uses that part of a core until `end`, and makes up for what it was kept from.
void work_at(double part, CrewClock::time_point end) {
  constexpr double kStint = 0.004;
  const auto period =
      std::chrono::duration_cast<CrewClock::duration>(std::chrono::duration<double>(kStint / part));
  for (auto next = CrewClock::now(); CrewClock::now() < end;) {
    spin(kStint);
    if (part < 1) std::this_thread::sleep_until(std::min(next += period, end));
  }
}

// With `sleepers` helper threads, as a runtime has.
void thread_pool(const std::vector<double>& parts, int sleepers = 0) {
  const auto end = end_of_shift();
  std::vector<std::jthread> threads;
  threads.reserve(parts.size() + sleepers);
  for (std::size_t i = 0; i < parts.size(); ++i)
    threads.emplace_back([&, i] {
      pthread_setname_np(pthread_self(), ("shard-" + std::to_string(i)).c_str());
      take_seat(i);
      work_at(parts[i], end);
    });
  for (int i = 0; i < sleepers; ++i)
    threads.emplace_back([&] { std::this_thread::sleep_until(end); });
}

void process_pool(const std::vector<double>& parts) {
  const auto end = end_of_shift();
  fork_children(static_cast<int>(parts.size()), [&](int i) {
    take_seat(i);
    work_at(parts[i], end);
  });
  reap_children();
}

}  // namespace

Catalogue crew_workloads() {
  return {{"hot-thread", [] { thread_pool({1, 0.15}); }},
          {"hot-process", [] { process_pool({1, 0.15}); }},
          {"uneven-threads", [] { thread_pool({0.65, 0.1, 0.1}); }},
          {"light-threads", [] { thread_pool({0.25, 0.05, 0.05}); }},
          {"even-threads", [] { thread_pool({0.12, 0.12, 0.12}, 8); }},
          {"even-processes", [] { process_pool({0.12, 0.12, 0.12}); }},
          {"one-thread", [] { thread_pool({0.3}, 3); }},
          {"crowd", [] { thread_pool({1, 1, 1, 1}); }}};
}

}  // namespace workload
