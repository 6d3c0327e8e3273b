#include "tidemark/allocator.h"

#include <algorithm>
#include <map>

#include "scheduler/graphs.h"

namespace tidemark::test {
namespace {

using testing::ElementsAre;

// Whether it is granted at once.
bool ask(Allocator& pool, Allocator::Ticket ticket, const Amounts& need) {
  EXPECT_TRUE(pool.request(ticket, need));
  return pool.grant_next() == ticket;
}

TEST(Allocator, AStreamOfSmallRequestsCannotStarveALargeOne) {
  Allocator pool({{"gpu", 2}, {"cpu_slots", 1}});
  constexpr Allocator::Ticket kLarge = 1000;
  ASSERT_TRUE(ask(pool, 0, {{"gpu", 1}}));
  ASSERT_FALSE(ask(pool, kLarge, {{"gpu", 2}}));
  Allocator::Ticket small = 1;
  for (; ask(pool, small, {{"gpu", 1}}); ++small) pool.release(small - 1);
  EXPECT_EQ(small, Allocator::kPatience + 1);
  EXPECT_EQ(pool.why_waiting(kLarge), "needs gpu=2, and 1 of 2 are free");
  EXPECT_EQ(pool.why_waiting(small), "needs gpu=1, and what is free is kept for the first in line");
  EXPECT_TRUE(ask(pool, 2000, {{"cpu_slots", 1}})) << "it takes nothing that is set aside";
  pool.release(small - 1);
  EXPECT_EQ(pool.grant_next(), kLarge);
}

TEST(Allocator, GivesTheLowestGpusThatAreFree) {
  Allocator pool({{"gpu", 4}});
  ask(pool, 1, {{"gpu", 1}});
  ask(pool, 2, {{"gpu", 2}});
  EXPECT_THAT(pool.gpus(2), ElementsAre(1, 2));
  pool.release(1);
  ask(pool, 3, {{"gpu", 2}});
  EXPECT_THAT(pool.gpus(3), ElementsAre(0, 3));
}

TEST(Allocator, AnOverdrawnResourceHoldsBackOnlyThoseWhoNeedIt) {
  Allocator pool({{"memory_mb", 100}, {"gpu", 1}});
  ask(pool, 1, {{"memory_mb", 10}});
  pool.resize(1, "memory_mb", 120);
  EXPECT_FALSE(ask(pool, 2, {{"memory_mb", 1}}));
  EXPECT_TRUE(ask(pool, 3, {{"gpu", 1}}));
  pool.release(1);
  EXPECT_EQ(pool.grant_next(), 2U);
  EXPECT_EQ(pool.allocated().at("memory_mb"), 1);
  EXPECT_EQ(pool.peak().at("memory_mb"), 120);
}

TEST(Allocator, WithholdingNeverStopsAnIdlePool) {
  Allocator pool({{"memory_mb", 100}});
  pool.withhold("memory_mb", 95);
  EXPECT_TRUE(ask(pool, 1, {{"memory_mb", 10}}));
  EXPECT_FALSE(ask(pool, 2, {{"memory_mb", 10}}));
  EXPECT_THAT(pool.why_waiting(2), testing::HasSubstr("to grow into"));
  pool.withhold("memory_mb", 0);
  EXPECT_EQ(pool.grant_next(), 2U);
}

// The allocator's rule, by looking at every waiter.
struct PlainLine {
  struct Waiter {
    Requirements need;
    unsigned passed_over = 0;
  };

  std::optional<Allocator::Ticket> grant_next(Amounts room) {
    for (auto waiter = line.begin(); waiter != line.end(); ++waiter) {
      Waiter& first = line.begin()->second;
      if (waiter->second.need.fits(room)) {
        ++first.passed_over;
        return line.extract(waiter).key().second;
      }
      if (waiter == line.begin() && first.passed_over >= Allocator::kPatience)
        for (const auto& [resource, amount] : first.need.resources)
          room[resource] -= std::min(room[resource], amount);
    }
    return std::nullopt;
  }

  std::map<std::pair<int, Allocator::Ticket>, Waiter> line;
};

TEST(Allocator, GrantsWhatASearchOfEveryWaiterWould) {
  EXPECT_TRUE(rc::check([] {
    Allocator pool(kSmallPool);
    PlainLine plain;
    for (int ticket = 0; ticket < 150; ++ticket) {
      const Amounts need = any_need();
      const int rank = any_below(4);
      RC_ASSERT(pool.request(ticket, need, rank).has_value());
      plain.line[{rank, ticket}] = {{need}};
      for (int leaver = any_below(3); leaver < ticket; leaver += 1 + any_below(8))
        if (pool.granted(leaver)) pool.release(leaver);
      for (bool more = true; more;) {
        const auto expected = plain.grant_next(pool.available());
        RC_ASSERT(pool.grant_next() == expected);
        more = expected.has_value();
      }
    }
    RC_ASSERT(Requirements{pool.peak()}.fits(kSmallPool));
  }));
}

}  // namespace
}  // namespace tidemark::test
