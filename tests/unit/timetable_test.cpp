#include "tidemark/timetable.h"

#include <gmock/gmock.h>

namespace tidemark {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr WallTime kMidnight = std::chrono::sys_days(2027y / 3 / 1);

Schedule schedule(const char* text) { return Schedule::parse(text, "UTC").value(); }

TEST(DueSlots, ASlotReachedALittleLateIsOnTime) {
  EXPECT_THAT(due_slots(schedule("@hourly"), kMidnight, kMidnight + 60s),
              FieldsAre(IsEmpty(), kMidnight, kMidnight + 1h));
}

TEST(DueSlots, ASuspendMissesSlotsAndTheScheduleGoesOn) {
  EXPECT_THAT(due_slots(schedule("@hourly"), kMidnight, kMidnight + 90min),
              FieldsAre(ElementsAre(kMidnight, kMidnight + 1h), std::nullopt, kMidnight + 2h));
}

TEST(DueSlots, AStallGivesNoBurst) {
  EXPECT_THAT(due_slots(schedule("every 1s"), kMidnight, kMidnight + 2s),
              FieldsAre(ElementsAre(kMidnight, kMidnight + 1s), kMidnight + 2s, kMidnight + 3s));
}

TEST(DueSlots, AStepOfYearsIsCountedOnlySoFar) {
  const WallTime later = kMidnight + std::chrono::days(20'000);
  EXPECT_THAT(due_slots(schedule("* * * * * *"), kMidnight, later),
              FieldsAre(testing::SizeIs(kMostMissed), later, later + 1s));
}

TEST(StepBack, ADailyJobDoesNotRunTwice) {
  EXPECT_EQ(next_after_step_back(schedule("@daily"), kMidnight + 24h, kMidnight - 1h),
            kMidnight + 24h);
}

TEST(StepBack, AFrequentJobIsNotSilenced) {
  EXPECT_EQ(next_after_step_back(schedule("* * * * *"), kMidnight + 1min, kMidnight - 1h),
            kMidnight - 59min);
  EXPECT_EQ(next_after_step_back(schedule("@daily"), kMidnight + 24h, kMidnight - 240h),
            kMidnight - 216h);
}

}  // namespace
}  // namespace tidemark
