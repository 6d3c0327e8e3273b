#include "tidemark/resource_pool.h"

#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "scheduler/graphs.h"
#include "support/shell.h"

namespace tidemark::test {
namespace {

using namespace std::chrono_literals;
using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using Reason = AcquireError::Reason;

TEST(ResourcePool, TakesAllOrNothingAndALeaseGivesItBack) {
  ResourcePool pool({{kGpu, 4}, {kCpuSlots, 2}});
  {
    const auto lease = pool.try_acquire(Requirements::gpu(3));
    EXPECT_THAT(lease->gpus(), ElementsAre(0, 1, 2));
    EXPECT_THAT(pool.try_acquire(Requirements::gpu(2) + Requirements::cpu(1)).error(),
                FieldsAre(Reason::unavailable, "needs gpu=2, and 1 of 4 are free"));
    EXPECT_EQ(pool.allocated(), (Amounts{{kGpu, 3}, {kCpuSlots, 0}}));
  }
  EXPECT_EQ(pool.available(), pool.capacities());
}

TEST(ResourcePool, RefusesTheImpossibleAtOnce) {
  ResourcePool pool({{kGpu, 4}});
  EXPECT_EQ(pool.acquire(Requirements::gpu(5)).error().reason, Reason::impossible);
  EXPECT_EQ(pool.acquire(Requirements::gpu(-1)).error().reason, Reason::impossible);
  EXPECT_THROW(ResourcePool({{kGpu, -1}}), std::invalid_argument);
}

TEST(ResourcePool, AWaitEndsWithATimeoutAStopOrARelease) {
  ResourcePool pool({{kGpu, 1}});
  const auto one = Requirements::gpu(1);
  auto held = pool.acquire(one);
  EXPECT_EQ(pool.acquire(one, "", 1ms).error().reason, Reason::unavailable);

  std::stop_source stop;  // NOLINT(misc-const-correctness): not in every standard library.
  auto stopped = std::async([&] { return pool.acquire(one, "", {}, stop.get_token()); });
  auto patient = std::async([&] { return pool.acquire(one, "", Seconds::max()); });
  EXPECT_TRUE(eventually([&] { return pool.waiting() == 2; }));
  stop.request_stop();
  EXPECT_EQ(stopped.get().error().reason, Reason::cancelled);
  held->release();
  EXPECT_TRUE(patient.get());
}

TEST(ResourcePool, TryingAgainAndAgainCannotStarveAWaiter) {
  ResourcePool pool({{kGpu, 2}});
  auto held = pool.acquire(Requirements::gpu(1));
  auto large = std::async([&] { return pool.acquire(Requirements::gpu(2)); });
  EXPECT_TRUE(eventually([&] { return pool.waiting() == 1; }));
  unsigned passes = 0;
  for (; held && passes < 100; ++passes) held = pool.try_acquire(Requirements::gpu(1));
  EXPECT_EQ(passes, Allocator::kPatience + 1);
  EXPECT_TRUE(large.get());
}

TEST(ResourcePool, ThreadsNeverHoldMoreThanThereIs) {
  ResourcePool pool({{kGpu, 4}});
  std::atomic<int> held = 0;
  std::vector<std::jthread> threads;
  for (const int need : {1, 1, 2, 2, 3, 4})
    threads.emplace_back([&, need] {
      for (int round = 0; round < 300; ++round) {
        const auto lease = pool.acquire(Requirements::gpu(need));
        EXPECT_LE(held += need, 4);
        std::this_thread::yield();
        held -= need;
      }
    });
  threads.clear();
  EXPECT_EQ(pool.timeline().snapshots.size(), 6U * 300 * 2);
}

TEST(ResourcePool, TheTimelineForgetsSnapshotsButNotThePeak) {
  ResourcePool pool({{kGpu, 4}}, 2);
  pool.acquire(Requirements::gpu(3), "bert")->release();
  pool.acquire(Requirements::gpu(1), "ensemble")->release();
  const auto gpus = [](Amount count) { return Amounts{{kGpu, count}}; };
  EXPECT_THAT(
      pool.timeline(),
      FieldsAre(ElementsAre(FieldsAre(_, gpus(1), gpus(3), "ensemble", PoolEvent::acquired),
                            FieldsAre(_, gpus(0), gpus(4), "ensemble", PoolEvent::released)),
                2, gpus(3)));
}

}  // namespace
}  // namespace tidemark::test
