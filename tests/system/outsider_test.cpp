// What reclaim and other processes do to a tree's pages. The test itself is the outsider.
// Guest suites change the whole host, so only tests/vm runs them.
#include <sys/mman.h>
#include <sys/uio.h>

#include <atomic>
#include <sstream>
#include <thread>

#include "measure/proc/procfs.h"
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t kBlock = 32 << 20;

struct Shown {
  pid_t pid = 0;
  iovec block{.iov_len = kBlock};

  explicit Shown(const std::string& line) {
    std::uintptr_t address = 0;
    std::istringstream(line) >> pid >> address;
    block.iov_base = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }
};

class Outsider : public ShellTest {
 protected:
  void SetUp() override { NEEDS_ROOT(); }

  [[nodiscard]] double peak() const { return mib(record()["resources"]["max_memory_bytes"]); }
  [[nodiscard]] std::string reasons() const {
    return record()["resources"]["inexact_reasons"].dump();
  }

  void expect_exactly(double memory) const {
    EXPECT_THAT(peak(), Between(memory - 0.5, memory + 3));
    EXPECT_EQ(reasons(), "[]");
  }

  // A file on tmpfs that goes when the test does.
  [[nodiscard]] std::string in_memory() const {
    return "/dev/shm/" + scratch.path().filename().string();
  }
  void TearDown() override { std::filesystem::remove(in_memory()); }
};

// Each runs alone, and with a forked companion.
class OutsiderAndFamily : public Outsider, public testing::WithParamInterface<int> {
 protected:
  [[nodiscard]] static std::string measured(const std::string& workload,
                                            const std::string& prefix = "") {
    return fmt::format("{}-- {} workload {} {}", kAgentRun, prefix, workload, GetParam());
  }
};

TEST_P(OutsiderAndFamily, WritesIntoTheTree) {
  Running run = start(measured("empty-block-on-show"));
  const Shown shown(run.read_line());
  std::vector<char> bytes(kBlock, 1);
  const iovec local{bytes.data(), kBlock};
  ASSERT_EQ(process_vm_writev(shown.pid, &local, 1, &shown.block, 1, 0), kBlock);
  run.finish();
  expect_exactly(32);
}

TEST_P(OutsiderAndFamily, HoldsAnAddressSpaceAtItsExit) {
  Running run = start(measured("children-on-show"));
  std::vector<char> bytes(kBlock);
  for (int round = 0; round < 4; ++round) {
    const Shown shown(run.read_line());
    std::atomic<bool> reading = false;
    std::thread reader([&] {
      const iovec local{bytes.data(), kBlock};
      while (process_vm_readv(shown.pid, &local, 1, &shown.block, 1, 0) > 0) reading = true;
    });
    EXPECT_TRUE(eventually([&] { return reading.load(); }));
    run.send("\n");
    reader.join();
    run.read_through("ended\n");
    run.send("\n");
  }
  run.finish();
  expect_exactly(32);
}

TEST_P(OutsiderAndFamily, ReclaimsLazilyFreedPages) {
  shell(measured("lazily-freed"));
  expect_exactly(32);
}

INSTANTIATE_TEST_SUITE_P(Accuracy, OutsiderAndFamily, testing::Values(0, 1));

TEST_F(Outsider, LeftATmpfsFileThatTheTreeDeletes) {
  shell(fmt::format("head -c 67108864 /dev/zero >{0}; {1}-- sh -c 'rm {0}; workload hold 40'",
                    in_memory(), kAgentRun));
  expect_exactly(40);
}

TEST_F(Outsider, LeftATmpfsFileThatTheTreeReplaces) {
  shell(
      fmt::format("head -c {2} /dev/zero >{0}; sleep 0.1; {1}-- sh -c 'head -c {2} /dev/zero "
                  ">{0}.new; mv {0}.new {0}; workload hold 20'",
                  in_memory(), kAgentRun, kBlock));
  expect_exactly(52);
}

TEST_F(Outsider, MadeSharedMemoryThatTheTreeMaps) {
  shell(fmt::format(
      "head -c 50331648 /dev/zero >{0}; {1}--max-memory 16M -- workload maps-stdin 48 <{0}",
      in_memory(), kAgentRun));
  EXPECT_EQ(record()["outcome"], "success");
  expect_exactly(0);
  EXPECT_THAT(mib(record()["resources"]["max_mapped_bytes"]), Between(48, 50));
  EXPECT_GT(mib(record()["resources"]["suggested_memory_bytes"]), 48);
}

TEST_F(Outsider, FreesTheTreesTmpfsFileWhichIsSaidAndEndsNothing) {
  Running run =
      start(fmt::format("{}--max-memory 48M -- sh -c 'for i in 1 2 3 4; do head -c {} /dev/zero "
                        ">{}; echo; read x; done'",
                        kAgentRun, kBlock, in_memory()));
  for (int round = 0; round < 4; ++round) {
    run.read_line();
    std::filesystem::remove(in_memory());
    run.send("\n");
  }
  EXPECT_EQ(run.finish().status, 0);
  EXPECT_THAT(reasons(), HasSubstr("up to 96.0 MiB of the peak is shared memory"));
}

// Gives the tree a cgroup of its own, so that it can be made to swap.
class GuestPressure : public OutsiderAndFamily {
 protected:
  void SetUp() override {
    ASSERT_FALSE(environment("GUEST").empty());
    std::filesystem::create_directory(cgroup_);
  }
  void TearDown() override {
    EXPECT_TRUE(eventually([&] { return rmdir(cgroup_.c_str()) == 0; }));
  }

  void set(const std::string& setting, const std::string& value) const {
    ASSERT_EQ(shell(fmt::format("echo {} >{}/{}", value, cgroup_, setting)).err, "");
  }
  [[nodiscard]] std::string enter() const {
    return fmt::format("sh -c 'echo 0 >{}/cgroup.procs; exec \"$@\"' -", cgroup_);
  }
  // Reclaims from outside the tree, as pressure on the host does.
  void swap_out() const {
    set("memory.high", "4M");
    EXPECT_GT(std::stol(read_file(cgroup_ + "/memory.swap.current").value()), 16 << 20);
    set("memory.high", "max");
  }

 private:
  std::string cgroup_ = "/sys/fs/cgroup" / scratch.path().filename();
};

TEST_P(GuestPressure, TreeIsSwappedOutByOthers) {
  Running run = start(measured("cycle-through", enter()));
  run.read_line();
  swap_out();
  run.finish();
  expect_exactly(64);
}

TEST_P(GuestPressure, TreeSwapsUnderItsOwnLimit) {
  set("memory.high", "32M");
  EXPECT_EQ(shell(measured("cycle-through", enter())).status, 0);
  EXPECT_GT(record()["resources"]["major_faults"], 0);
  expect_exactly(64);
}

TEST_P(GuestPressure, TreeReclaimsAnOutsidersPages) {
  Running neighbour = start(enter() + " workload hold-until-told 48");
  neighbour.read_line();
  set("memory.high", "80M");
  shell(measured("cycle-through", enter()));
  expect_exactly(64);
}

TEST_P(GuestPressure, KhugepagedFillsASparseHeap) {
  Running run = start(measured("sparse-heap"));
  const Shown shown(run.read_line());
  // Before 6.2 /proc lags by up to 64 faults. This is still more than all the huge pages but one.
  constexpr Bytes kFilled = 2 * kBlock - (1 << 20);
  ASSERT_TRUE(eventually(
      [&] { return Procfs().memory(shown.pid).value_or(ProcessMemory{}).anon >= kFilled; }));
  run.finish();
  expect_exactly(64);
}

INSTANTIATE_TEST_SUITE_P(Guest, GuestPressure, testing::Values(0, 1));

using GuestDoubt = GuestPressure;

TEST_F(GuestDoubt, SwappingPagesThatForksShareIsSaidAndEndsNothing) {
  Running run = start(
      fmt::format("{}--max-memory 86M -- {} workload swaps-shared-pages", kAgentRun, enter()));
  run.read_line();
  swap_out();
  EXPECT_EQ(run.finish().status, 0);
  EXPECT_THAT(peak(), Between(40, 83));
  EXPECT_THAT(reasons(), HasSubstr("swapped while forked processes shared it"));
}

TEST_F(GuestDoubt, SwappedSharedMemoryIsRightOrSaidAndEndsNothing) {
  Running run = start(
      fmt::format("{}--max-memory 46M -- {} workload swaps-shared-memory", kAgentRun, enter()));
  run.read_line();
  swap_out();
  EXPECT_EQ(run.finish().status, 0);
  EXPECT_GE(peak(), 40);
  if (peak() > 43) EXPECT_THAT(reasons(), HasSubstr("shared memory that was swapped out"));
}

TEST_F(GuestDoubt, HugetlbPagesAreCountedAndSaid) {
  shell("echo 16 >/proc/sys/vm/nr_hugepages");
  EXPECT_EQ(record_of("-- workload huge-pages")["exit_code"], 0);
  shell("echo 0 >/proc/sys/vm/nr_hugepages");
  EXPECT_THAT(peak(), Between(32, 35));
  EXPECT_THAT(reasons(), HasSubstr("hugetlb"));
}

TEST_F(GuestDoubt, OomKillsAreCounted) {
  set("memory.max", "24M");
  set("memory.swap.max", "0");
  const Json used = record_of("-- " + enter() + " workload hold 64")["resources"];
  EXPECT_EQ(used["oom_kills"], 1);
  EXPECT_EQ(used["top_processes"][0]["oom_killed"], true);
}

using GuestWithoutMemcg = Outsider;

TEST_F(GuestWithoutMemcg, StillCountsPrivatePagesAndSaysWhatIsUnseen) {
  EXPECT_EQ(record_of("-- workload side-by-side")["resources"]["source"], "ebpf");
  EXPECT_THAT(peak(), Between(119, 123));
  EXPECT_THAT(reasons(), HasSubstr("cgroup_enable=memory"));
}

}  // namespace
}  // namespace tidemark::test
