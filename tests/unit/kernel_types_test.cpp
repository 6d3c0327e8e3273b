#include "measure/ebpf/kernel_types.h"

#include <bpf/btf.h>
#include <gtest/gtest.h>

#include <memory>

namespace tidemark::test {
namespace {

// For a kernel whose rss_stat is one `counter`, or an array of them.
bool knows_rss_stat_of(const char* counter, bool in_array) {
  const std::unique_ptr<btf, decltype(&btf__free)> types(btf__new_empty(), btf__free);
  const int index = btf__add_int(types.get(), "int", sizeof(int), BTF_INT_SIGNED);
  int held = btf__add_struct(types.get(), counter, 40);
  if (in_array) held = btf__add_array(types.get(), index, held, 4);
  btf__add_struct(types.get(), nullptr, 160);
  btf__add_field(types.get(), "rss_stat", held, 0, 0);
  return has_known_rss_counters(types.get());
}

TEST(KernelTypes, OnlyTheTwoLayoutsOfRssCountersAreRead) {
  EXPECT_TRUE(knows_rss_stat_of("mm_rss_stat", false));
  EXPECT_TRUE(knows_rss_stat_of("percpu_counter", true));
  EXPECT_FALSE(knows_rss_stat_of("percpu_counter_tree", true));
  EXPECT_FALSE(knows_rss_stat_of("task_rss_stat", false));
}

}  // namespace
}  // namespace tidemark::test
