// Trees whose peak memory is hard to count. tests/system/accuracy_test.cpp has the answers.
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <vector>

#include "workload.h"

namespace workload {
namespace {

void hold_briefly(std::size_t mib) {
  char* block = allocate(mib);
  at_peak();
  release(block, mib);
}

void side_by_side() {
  fork_children(6, [](int) {
    allocate(20);
    meet_at_peak(6);
  });
  reap_children();
}

void in_turn() {
  for (int i = 0; i < 3; ++i) {
    fork_child([] { hold_briefly(50); });
    reap_children();
  }
}

void threads() {
  std::vector<std::jthread> workers(4);
  for (auto& worker : workers)
    worker = std::jthread([] {
      for (int round = 0; round < 5; ++round) release(allocate(10), 10);
      meet(4);
      allocate(25);
      meet_at_peak(4);
    });
}

void leader_exits() {
  std::thread([] {
    usleep(20'000);
    hold_briefly(40);
  }).detach();
  pthread_exit(nullptr);
}

void forked_workers() {
  char* block = allocate(80);
  fork_children(5, [&](int) {
    touch(block, 8);
    meet_at_peak(5);
  });
  reap_children();
}

// Every page is copied while the others are copying it too.
void all_pages_copied() {
  char* block = allocate(32);
  const auto overwrite = [&](int) {
    meet(4);
    touch(block, 32);
    meet_at_peak(4);
  };
  fork_children(3, overwrite);
  overwrite(0);
  reap_children();
}

// The pages that the parent lets go of live on in the child.
void parent_lets_go() {
  char* block = allocate(60);
  fork_child([] {
    meet(2);
    allocate(20);
    meet_at_peak(2);
  });
  release(block, 60);
  meet(2);
  allocate(10);
  meet_at_peak(2);
  reap_children();
}

void grandchildren() {
  allocate(30);
  fork_children(2, [](int) {
    allocate(10);
    fork_children(2, [](int) {
      allocate(4);
      meet_at_peak(4);
    });
    reap_children();
  });
  reap_children();
}

// The arguments of each exec are mapped while the child is still in its parent's family.
void execs_with_long_arguments() {
  allocate(40);
  const std::string argument(120'000, '0');
  fork_child([] { meet(2); });
  for (int i = 0; i < 60; ++i)
    waitpid(fork_child([&] { exec_workload("nothing", argument.c_str()); }), nullptr, 0);
  hold_briefly(10);
  meet(2);
  reap_children();
}

void spawns() {
  allocate(70);
  for (int i = 0; i < 40; ++i) {
    std::array<std::string, 2> words{"workload", "nothing"};
    const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
    check(posix_spawnp(nullptr, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0);
    reap_children();
  }
  at_peak();
}

void shared_segment() {
  const int id = shmget(IPC_PRIVATE, 48 * kMiB, 0600);
  auto* block = static_cast<char*>(shmat(id, nullptr, 0));
  check(shmctl(id, IPC_RMID, nullptr) == 0);
  fork_children(3, [&](int) {
    touch(block, 48);
    meet_at_peak(3);
  });
  reap_children();
}

int file_of(int fd, std::size_t mib) {
  check(fd >= 0);
  const std::string chunk(kMiB / 16, 'x');
  for (std::size_t i = 0; i < mib * 16; ++i) check(write(fd, chunk.data(), chunk.size()) > 0);
  return fd;
}

void mapped_twice() {
  const int fd = file_of(memfd_create("twice", 0), 36);
  touch(reserve(36, MAP_SHARED, fd), 36);
  touch(reserve(36, MAP_SHARED, fd), 36);
  at_peak();
}

void mapped_twice_after_a_larger_segment() {
  char* earlier = reserve(60, MAP_SHARED | MAP_ANONYMOUS);
  touch(earlier, 60);
  release(earlier, 60);
  mapped_twice();
  hold_briefly(40);
}

// The originals are left to children that sleep through the peak.
void parent_copies() {
  char* block = allocate(40);
  fork_children(2, [](int) { meet_at_peak(3); });
  touch(block, 40);
  meet_at_peak(3);
  reap_children();
}

void unmapped_tmpfs_files() {
  for (int i = 0; i < 3; ++i) close(file_of(memfd_create("unmapped", 0), 44));
}

// The working folder must be on a disk.
void mapped_file() {
  const volatile char* block =
      reserve(64, MAP_SHARED, file_of(open(".", O_TMPFILE | O_RDWR, 0600), 64));
  for (std::size_t at = 0; at < 64 * kMiB; at += kPage) check(block[at] == 'x');
  hold_briefly(12);
}

// Like a compiler, it is small when it starts.
void build_job() {
  for (long mib = 0; mib < number(); ++mib) {
    allocate(1);
    usleep(200'000 / number());
  }
  usleep(300'000);
}

void grow_forever() {
  fork_children(static_cast<int>(number()), [](int) {
    setsid();
    for (int i = 0; i < 2048; ++i) allocate(1);
  });
  sleep(600);
}

void hold_until_told() {
  allocate(number());
  ask(std::to_string(getpid()));
  spin(0.2);
  fork_child([] { hold_briefly(30); });
  reap_children();
  ask("done");
}

}  // namespace

Catalogue memory_workloads() {
  return {{"hold", [] { hold_briefly(number()); }},
          {"side-by-side", side_by_side},
          {"in-turn", in_turn},
          {"threads", threads},
          {"leader-exits", leader_exits},
          {"forked-workers", forked_workers},
          {"all-pages-copied", all_pages_copied},
          {"parent-lets-go", parent_lets_go},
          {"grandchildren", grandchildren},
          {"execs-with-long-arguments", execs_with_long_arguments},
          {"spawns", spawns},
          {"shared-segment", shared_segment},
          {"mapped-twice", mapped_twice},
          {"mapped-twice-later", mapped_twice_after_a_larger_segment},
          {"parent-copies", parent_copies},
          {"unmapped-tmpfs-files", unmapped_tmpfs_files},
          {"mapped-file", mapped_file},
          {"build-job", build_job},
          {"grow-forever", grow_forever},
          {"hold-until-told", hold_until_told}};
}

}  // namespace workload
