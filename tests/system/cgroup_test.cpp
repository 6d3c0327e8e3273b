// In a guest whose memory controller is mounted as version 1.
#include "support/shell.h"

namespace tidemark::test {
namespace {

using GuestWithCgroupV1 = ShellTest;

TEST_F(GuestWithCgroupV1, TheJobserversBudgetStaysWithinTheLimit) {
  const Finished run = shell(
      fmt::format("cd /sys/fs/cgroup/memory; mkdir box; echo 200M >box/memory.limit_in_bytes; "
                  "echo $$ >box/cgroup.procs; cd -; {} --jobserver -- true",
                  kAgentRun));
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(mib(record()["jobserver"]["budget_bytes"]), Between(150, 180));
}

}  // namespace
}  // namespace tidemark::test
