// Trees whose pages reclaim or an outsider handles. With NUMBER 1 they keep an idle forked child,
// which makes the agent count them as a family that may share pages.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "workload.h"

namespace workload {
namespace {

void keep_company_if_asked() {
  if (number() != 1) return;
  std::array<int, 2> alive{};
  check(pipe(alive.data()) == 0);
  fork_child([&] {
    close(alive[1]);
    char byte = 0;
    check(read(alive[0], &byte, 1) == 0);
  });
}

void show(const char* block) {
  ask(std::to_string(getpid()) + ' ' + std::to_string(reinterpret_cast<std::uintptr_t>(block)));
}

void cycle_through() {
  keep_company_if_asked();
  char* block = allocate(48);
  ask("allocated");
  for (int round = 0; round < 2; ++round) touch(block, 48);
  touch(reserve(16), 16);
}

void lazily_freed() {
  keep_company_if_asked();
  for (int round = 0; round < 4; ++round) {
    char* block = allocate(32);
    check(madvise(block, 32 * kMiB, MADV_FREE) == 0 &&
          madvise(block, 32 * kMiB, MADV_PAGEOUT) == 0);
  }
}

void sparse_heap() {
  keep_company_if_asked();
  constexpr std::size_t kHugePage = 2 * kMiB;
  char* block = reserve(66);
  block += -reinterpret_cast<std::uintptr_t>(block) % kHugePage;
  check(madvise(block, 64 * kMiB, MADV_NOHUGEPAGE) == 0);
  for (std::size_t at = 0; at < 64 * kMiB; at += kHugePage) block[at] = 1;
  check(madvise(block, 64 * kMiB, MADV_HUGEPAGE) == 0);
  show(block);
}

void children_on_show() {
  keep_company_if_asked();
  for (int round = 0; round < 4; ++round) {
    waitpid(fork_child([] { show(allocate(32)); }), nullptr, 0);
    ask("ended");
  }
}

void empty_block_on_show() {
  keep_company_if_asked();
  show(reserve(32));
}

void swaps_shared_pages() {
  char* block = allocate(40);
  fork_child([&] {
    ask("forked");
    touch(block, 40);
  });
  reap_children();
}

void swaps_shared_memory() {
  char* block = reserve(40, MAP_SHARED | MAP_ANONYMOUS);
  touch(block, 40);
  ask("allocated");
  for (int round = 0; round < 2; ++round) touch(block, 40);
}

void huge_pages() {
  char* block = reserve(32, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB);
  touch(block, 32);
  release(block, 32);
}

void maps_stdin() {
  const auto* block = static_cast<const volatile char*>(
      mmap(nullptr, number() * kMiB, PROT_READ, MAP_SHARED, STDIN_FILENO, 0));
  for (std::size_t at = 0; at < number() * kMiB; at += kPage) check(block[at] == 0);
}

}  // namespace

Catalogue pressure_workloads() {
  return {{"cycle-through", cycle_through},
          {"lazily-freed", lazily_freed},
          {"sparse-heap", sparse_heap},
          {"children-on-show", children_on_show},
          {"empty-block-on-show", empty_block_on_show},
          {"swaps-shared-pages", swaps_shared_pages},
          {"swaps-shared-memory", swaps_shared_memory},
          {"huge-pages", huge_pages},
          {"maps-stdin", maps_stdin}};
}

}  // namespace workload
