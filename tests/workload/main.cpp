#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "workload.h"

namespace workload {
namespace {

// What all the processes of a tree have in common.
struct Board {
  std::atomic<unsigned> arrived;
  std::atomic<unsigned> meetings;
  std::atomic<double> unwaited_cpu;
  long number;
};

Board& board() {
  static auto* const shared = reinterpret_cast<Board*>(reserve(1, MAP_SHARED | MAP_ANONYMOUS));
  return *shared;
}

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

long number() { return board().number; }

void check(bool holds, std::source_location where) {
  if (holds) return;
  dprintf(STDERR_FILENO, "%s:%u: %m\n", where.file_name(), where.line());
  _exit(70);
}

char* reserve(std::size_t mib, int flags, int fd) {
  void* block = mmap(nullptr, mib * kMiB, PROT_READ | PROT_WRITE, flags, fd, 0);
  check(block != MAP_FAILED);
  return static_cast<char*>(block);
}

void touch(char* block, std::size_t mib) {
  for (std::size_t at = 0; at < mib * kMiB; at += kPage)
    *static_cast<volatile char*>(block + at) = 1;
}

char* allocate(std::size_t mib) {
  char* block = reserve(mib);
  touch(block, mib);
  return block;
}

void release(char* block, std::size_t mib) { check(munmap(block, mib * kMiB) == 0); }

void at_peak() {
  if (const char* hold = std::getenv("HOLD_MS")) usleep(1000 * std::strtoul(hold, nullptr, 10));
}

void meet(unsigned parties) {
  const unsigned meeting = board().meetings;
  if (++board().arrived == parties) {
    board().arrived = 0;
    ++board().meetings;
    syscall(SYS_futex, &board().meetings, FUTEX_WAKE, INT_MAX);
  }
  while (board().meetings == meeting)
    syscall(SYS_futex, &board().meetings, FUTEX_WAIT, meeting, nullptr);
}

void meet_at_peak(unsigned parties) {
  meet(parties);
  at_peak();
  meet(parties);
}

pid_t fork_child(const std::function<void()>& body) {
  const pid_t pid = fork();
  check(pid >= 0);
  if (pid > 0) return pid;
  body();
  _exit(0);
}

void fork_children(int count, const std::function<void(int)>& body) {
  for (int i = 0; i < count; ++i) fork_child([&] { body(i); });
}

void reap_children() {
  for (int status = 0; wait(&status) > 0;) check(status == 0);
}

void exec_workload(const char* name, const char* argument) {
  execlp("workload", "workload", name, argument, nullptr);
  check(false);
  __builtin_unreachable();
}

void spin(double cpu_seconds) {
  const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < until)
    for (int i = 0; i < 50'000; ++i) asm volatile("");
}

void declare_own_cpu() { board().unwaited_cpu += seconds_on(CLOCK_PROCESS_CPUTIME_ID); }

void print_cpu() {
  rusage waited{};
  getrusage(RUSAGE_CHILDREN, &waited);
  const auto micros = (waited.ru_utime.tv_sec + waited.ru_stime.tv_sec) * 1'000'000 +
                      waited.ru_utime.tv_usec + waited.ru_stime.tv_usec;
  dprintf(STDOUT_FILENO, "%f\n",
          seconds_on(CLOCK_PROCESS_CPUTIME_ID) + board().unwaited_cpu +
              static_cast<double>(micros) * 1e-6);
}

void ask(const std::string& line) {
  dprintf(STDOUT_FILENO, "%s\n", line.c_str());
  for (char letter = 0; letter != '\n' && read(STDIN_FILENO, &letter, 1) == 1;) continue;
}

}  // namespace workload

int main(int count, char** arguments) {
  using namespace workload;
  check(count > 1);
  board().number = count > 2 ? std::strtol(arguments[2], nullptr, 10) : 0;
  for (const auto& catalogue : {cpu_workloads(), crew_workloads(), loop_workloads(),
                                memory_workloads(), pressure_workloads(), signal_workloads()})
    if (const auto found = catalogue.find(arguments[1]); found != catalogue.end()) {
      found->second();
      return 0;
    }
  check(false);
}
