// What the runner makes of Slurm's words, and what it asks for in return.
#include <gmock/gmock.h>

#include "dag/slurm/slurm_client.h"
#include "dag/slurm/slurm_submitter.h"

namespace tidemark {
namespace {

TEST(SlurmTrouble, OnlyWhatWillNotPassIsARefusal) {
  for (const char* passing : {"Unexpected missing socket error", "Rate limit exceeded",
                              "RPC rate limit exceeded 3 time(s)", "Socket timed out on send/recv"})
    EXPECT_EQ(classify_trouble({passing}), SlurmTrouble::outage) << passing;
  EXPECT_EQ(classify_trouble({"Invalid partition name specified"}), SlurmTrouble::refusal);
}

TEST(SlurmListing, IsOverLimitsOnlyWhereWaitingCannotHelp) {
  const auto is_over = [](const char* reason, const char* partition = "main") {
    return SlurmListing{"1", "PENDING", reason, partition}.is_over_limits();
  };
  for (const char* reason :
       {"PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "AssocMaxMemPerNode"})
    EXPECT_TRUE(is_over(reason)) << reason;
  for (const char* reason :
       {"Resources", "PartitionDown", "QOSMaxCpuPerUserLimit", "AssocGrpMemLimit"})
    EXPECT_FALSE(is_over(reason)) << reason;
  EXPECT_FALSE(is_over("PartitionTimeLimit", "short,long"));
}

TEST(SlurmRequest, MemoryThatIsRefusedFallsToANodesAndNeverToZero) {
  const TaskConfig task{.options = std::make_shared<const ProcessOptions>()};
  Launch launch{.config = &task, .grant = {{kMemoryMb, 6000}}};
  launch.grant[kMemoryMb] = less_memory(launch, 4000).value();
  EXPECT_THAT(sbatch_options(task, launch.grant), testing::Contains("--mem=4000M"));
  while (const auto less = less_memory(launch, 4000)) {
    launch.grant[kMemoryMb] = *less;
    EXPECT_THAT(sbatch_options(task, launch.grant),
                testing::Each(testing::Not(testing::StartsWith("--mem=0"))));
  }
}

}  // namespace
}  // namespace tidemark
