#include "tidemark/dag.h"

#include <cmath>

#include "scheduler/graphs.h"

namespace tidemark::test {
namespace {

std::string refusal(std::vector<DagNode> nodes) { return Dag::from(std::move(nodes)).error(); }

TEST(Requirements, FitWhenEveryPartDoes) {
  const auto heavy = Requirements::gpu(2) + Requirements::cpu(4) + Requirements::memory(16384);
  EXPECT_TRUE(heavy.fits({{"gpu", 3}, {"cpu_slots", 8}, {"memory_mb", 16384}}));
  EXPECT_FALSE(heavy.fits({{"gpu", 1}, {"cpu_slots", 8}, {"memory_mb", 16384}}));
  EXPECT_FALSE(heavy.fits({{"gpu", 3}, {"cpu_slots", 8}}));
  EXPECT_TRUE(Requirements::gpu(0).fits({}));
}

TEST(Dag, PrintsACycleWithoutWhatLeadsToIt) {
  EXPECT_EQ(refusal({{"tail", {"a"}}, {"a", {"ok", "b"}}, {"b", {"c"}}, {"c", {"a"}}, {"ok"}}),
            "tasks depend on each other in a cycle: a -> b -> c -> a");
  EXPECT_THAT(refusal({{"a", {"a"}}}), testing::EndsWith(": a -> a"));
}

TEST(Dag, RefusesBadIds) {
  EXPECT_EQ(refusal({{"a"}, {"a"}}), "task 'a' is defined twice");
  EXPECT_EQ(refusal({{"a"}, {""}}), "task 2 has no id");
  EXPECT_EQ(refusal({{"a", {"b"}}}), "task 'a' depends on unknown task 'b'");
  EXPECT_EQ(DagBuilder().add_node("a").add_edge("a", "b").build().error(),
            "task 'a' has an edge to unknown task 'b'");
}

TEST(Dag, RefusesBadNumbers) {
  EXPECT_EQ(refusal({{"a", {}, Requirements::gpu(-1)}}),
            "task 'a' needs a negative amount: gpu=-1");
  EXPECT_EQ(refusal({{"a", {}, {}, Seconds(-1)}}), "task 'a' has a negative cost");
  EXPECT_THAT(refusal({{"a", {}, {}, Seconds(NAN)}}), testing::HasSubstr("has a cost"));
}

TEST(Dag, RefusesANeedThatThePoolCanNeverMeet) {
  EXPECT_EQ(training_dag().check_against({{"gpu", 2}}).error(),
            "task 'train_bert' needs gpu=3, but the pool has gpu=2");
  EXPECT_EQ(training_dag().check_against({}).error(),
            "task 'train_resnet' needs gpu=2, but the pool has gpu=0");
  EXPECT_EQ(training_dag().check_against({{"gpu", 4}, {"x", -1}}).error(),
            "the pool has a negative amount: x=-1");
}

TEST(Dag, TheBottomLevelIsTheLongestPathToTheEnd) {
  const Dag dag =
      dag_of({{"a"}, {"b", {"a", "a"}, {}, Seconds(5)}, {"c", {"a"}}, {"d", {"b", "c"}}});
  EXPECT_EQ(dag.bottom_level(0), Seconds(7));
  EXPECT_EQ(dag.parents(1).size(), 1U);
}

}  // namespace
}  // namespace tidemark::test
