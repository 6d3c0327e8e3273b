#include "dag/lanes.h"

#include <gtest/gtest.h>

#include <latch>
#include <thread>

namespace tidemark::test {
namespace {

TEST(Lanes, OverlapOnlyAside) {
  Lanes lanes;
  std::latch all_aside(3);
  int rounds = 0;
  int with_turn = 0;
  lanes.run(3, [&] {
    const int round = ++rounds;
    if (round <= 3) lanes.aside([&] { all_aside.arrive_and_wait(); });
    EXPECT_EQ(++with_turn, 1);
    std::this_thread::yield();
    --with_turn;
    lanes.aside([] { std::this_thread::yield(); });
    return round < 1000;
  });
  EXPECT_GE(rounds, 1000);
}

TEST(Lanes, TheEndWakesThoseThatAreParked) {
  Lanes lanes;
  int rounds = 0;
  lanes.run(2, [&] {
    if (++rounds == 2) return !lanes.any_parked();
    lanes.park(now() + std::chrono::hours(1));
    return true;
  });
  EXPECT_EQ(rounds, 2);
}

}  // namespace
}  // namespace tidemark::test
