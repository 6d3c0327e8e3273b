#include "dag/local/lanes.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <latch>
#include <thread>

#include "exec/spawn.h"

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

TEST(Lanes, AnExceptionInAnyLaneEndsThemAll) {
  const auto first = std::this_thread::get_id();
  Lanes lanes;
  for (const bool in_first : {true, false}) {
    const auto round = [&] {
      lanes.aside([&] {
        if ((std::this_thread::get_id() == first) == in_first) throw std::runtime_error("thrown");
        std::this_thread::yield();
      });
      return true;
    };
    EXPECT_THROW(lanes.run(3, round), std::runtime_error);
  }
}

TEST(Lanes, TheEndWakesThoseThatAreParkedOrAwaitAChild) {
  const pid_t child = spawn({.arguments = {"sleep", "600"}}).value().pid;
  const auto first = std::this_thread::get_id();
  Lanes lanes;
  int waits = 0;
  lanes.run(3, [&] {
    if (std::this_thread::get_id() != first)
      ++waits == 1 ? lanes.park() : lanes.await_child(child);
    else if (waits < 2)
      lanes.aside([] { std::this_thread::yield(); });
    return waits < 2;
  });
  EXPECT_EQ(waitpid(child, nullptr, WNOHANG), 0);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace tidemark::test
