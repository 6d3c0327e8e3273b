#include "tidemark/timetable.h"

#include <gmock/gmock.h>

namespace tidemark {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr WallTime kFirstMidnight = std::chrono::sys_days(2027y / 3 / 1);

Schedule schedule(const char* text) { return Schedule::parse(text, "UTC").value(); }

TEST(DueSlots, ASlotReachedALittleLateIsOnTime) {
  EXPECT_THAT(due_slots(schedule("@hourly"), kFirstMidnight, kFirstMidnight + 60s),
              FieldsAre(IsEmpty(), kFirstMidnight, kFirstMidnight + 1h));
}

TEST(DueSlots, ASuspendMissesSlotsAndTheScheduleGoesOn) {
  EXPECT_THAT(due_slots(schedule("@hourly"), kFirstMidnight, kFirstMidnight + 90min),
              FieldsAre(ElementsAre(kFirstMidnight, kFirstMidnight + 1h), std::nullopt,
                        kFirstMidnight + 2h));
}

TEST(DueSlots, AStallGivesNoBurst) {
  EXPECT_THAT(due_slots(schedule("every 1s"), kFirstMidnight, kFirstMidnight + 2s),
              FieldsAre(ElementsAre(kFirstMidnight, kFirstMidnight + 1s), kFirstMidnight + 2s,
                        kFirstMidnight + 3s));
}

TEST(DueSlots, AStepOfYearsIsCountedOnlySoFar) {
  const WallTime later = kFirstMidnight + std::chrono::days(20'000);
  EXPECT_THAT(due_slots(schedule("* * * * * *"), kFirstMidnight, later),
              FieldsAre(testing::SizeIs(kMostMissed), later, later + 1s));
}

TEST(StepBack, ADailyJobDoesNotRunTwice) {
  EXPECT_EQ(next_after_step_back(schedule("@daily"), kFirstMidnight + 24h, kFirstMidnight - 1h),
            kFirstMidnight + 24h);
}

TEST(StepBack, AFrequentJobIsNotSilenced) {
  EXPECT_EQ(next_after_step_back(schedule("* * * * *"), kFirstMidnight + 1min, kFirstMidnight - 1h),
            kFirstMidnight - 59min);
  EXPECT_EQ(next_after_step_back(schedule("@daily"), kFirstMidnight + 24h, kFirstMidnight - 240h),
            kFirstMidnight - 216h);
}

}  // namespace
}  // namespace tidemark
