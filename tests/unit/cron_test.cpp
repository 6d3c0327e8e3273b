#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <ctime>
#include <set>

#include "base/clock.h"
#include "tidemark/schedule.h"

namespace tidemark {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> runs(const char* text, const char* after, int count,
                              const char* zone = "UTC") {
  const Schedule schedule = Schedule::parse(text, zone).value();
  std::vector<std::string> times;
  auto time = schedule.parse_time(after);
  while (count-- > 0 && (time = schedule.next_after(time.value())))
    times.push_back(schedule.format(*time));
  return times;
}

TEST(Cron, FindsTheNextTime) {
  for (const auto& [text, next] :
       std::map<std::string, std::string>{{"* * * * *", "2027-01-01T12:01:00"},
                                          {"*/20 * * * * ?", "2027-01-01T12:00:20"},
                                          {" 5/10\t13 * * * ", "2027-01-01T13:05:00"},
                                          {"0 9 * Feb-MAR monday", "2027-02-01T09:00:00"},
                                          {"0 0 * * 7", "2027-01-03T00:00:00"},
                                          {"0 0 * * sat-sun", "2027-01-02T00:00:00"},
                                          {"0 0 L 2 *", "2027-02-28T00:00:00"},
                                          {"0 0 lw * *", "2027-01-29T00:00:00"},
                                          {"0 0 ? * thuL", "2027-01-28T00:00:00"},
                                          {"0 0 * * 1#5", "2027-03-29T00:00:00"},
                                          {"0 0 29 2 *", "2028-02-29T00:00:00"},
                                          {"0 0 */28 2 2#5", "2028-02-29T00:00:00"},
                                          {"@Weekly", "2027-01-03T00:00:00"},
                                          {"@yearly", "2028-01-01T00:00:00"},
                                          {"every 90s", "2027-01-01T12:01:30"},
                                          {"@every 1h 30m", "2027-01-01T13:30:00"}})
    EXPECT_THAT(runs(text.c_str(), "2027-01-01T12:00Z", 1), ElementsAre(next + "+00:00")) << text;
}

TEST(Cron, TakesEitherDayUnlessOneStartsWithAStar) {
  EXPECT_THAT(runs("0 0 2 * mon", "2027-01-01", 2),
              ElementsAre(HasSubstr("01-02T"), HasSubstr("01-04T")));
  EXPECT_THAT(runs("0 0 */2 * mon", "2027-01-01", 2),
              ElementsAre(HasSubstr("01-11T"), HasSubstr("01-25T")));
}

TEST(Cron, RunsAFixedTimeOnceWhenClocksChange) {
  EXPECT_THAT(runs("30 2 * * *", "2027-03-14", 2, "America/New_York"),
              ElementsAre("2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"));
  EXPECT_THAT(runs("30 1 * * *", "2027-11-07", 2, "America/New_York"),
              ElementsAre("2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"));
}

TEST(Cron, KeepsAWildcardRunningWhenClocksChange) {
  EXPECT_THAT(runs("30 * * * *", "2027-03-14T01:00", 2, "America/New_York"),
              ElementsAre("2027-03-14T01:30:00-05:00", "2027-03-14T03:30:00-04:00"));
  EXPECT_THAT(runs("30 * * * *", "2027-11-07T00:45", 2, "America/New_York"),
              ElementsAre("2027-11-07T01:30:00-04:00", "2027-11-07T01:30:00-05:00"));
}

TEST(Cron, HasNoTimeForImpossibleDatesOrReboot) {
  for (const char* text : {"0 0 30 2 *", "* * * 31 4,6 *", "* 2 * 3 0#2", "@reboot"})
    EXPECT_THAT(runs(text, "2027-01-01", 1, "America/New_York"), testing::IsEmpty()) << text;
  EXPECT_TRUE(Schedule::parse("@REBOOT", "")->at_reboot());
}

TEST(Cron, RefusesAllElse) {
  for (const char* text : {"",
                           "* * * *",
                           "* * * * * * *",
                           "60 * * * *",
                           "* * 0 * *",
                           "*/0 * * * *",
                           "5-1 * * * *",
                           "1, * * * *",
                           "-1 * * * *",
                           "? * * * *",
                           "* * * ju *",
                           "* * * * L",
                           "* * * * 1#6",
                           "* * * * 1l2",
                           "@often",
                           "@daily x",
                           "every",
                           "every 0s",
                           "every 1.5s",
                           "every 99999999999999999999w"})
    EXPECT_FALSE(Schedule::parse(text, "UTC")) << text;
  EXPECT_THAT(Schedule::parse("0 24 * * *", "").error(),
              HasSubstr("'24' is not a valid hour; use 0-23"));
  for (const char* zone :
       {"Mars/Olympus", "/etc/localtime", "../zoneinfo/UTC", "Europe", "Asia//Tokyo"})
    EXPECT_FALSE(Schedule::parse("@daily", zone)) << zone;
  EXPECT_FALSE(Schedule::parse(std::string_view("every 5m\0x", 10), "UTC"));
}

TEST(Cron, AZoneCanBeAnOffset) {
  EXPECT_EQ(runs("@daily", "2027-01-01", 1, "+05:30").at(0), "2027-01-02T00:00:00+05:30");
  EXPECT_EQ(runs("@daily", "2027-01-01", 1, "-03:00").at(0), "2027-01-02T00:00:00-03:00");
  for (const char* zone : {"+25:00", "+05:60", "05:30", "GMT+02:00"})
    EXPECT_FALSE(Schedule::parse("@daily", zone)) << zone;
}

struct RandomField {
  std::string text;
  std::set<int> values;

  [[nodiscard]] bool starred() const { return text.starts_with('*'); }
};

RandomField random_field(int lowest, int highest) {
  const auto between = [](int from, int to) {
    return *rc::gen::resize(100, rc::gen::inRange(from, to + 1));
  };
  const bool star = between(0, 1) == 0;
  const int first = star ? lowest : between(lowest, (lowest + highest) / 2);
  const int last = star ? highest : between(first, highest);
  const int step = between(1, 3);
  RandomField field{(star ? "*" : std::to_string(first) + "-" + std::to_string(last)) + "/" +
                    std::to_string(step)};
  for (int value = first; value <= last; value += step) field.values.insert(value);
  return field;
}

// Cron's own method: wake each minute, and see how far the wall clock has moved.
struct Oracle {
  RandomField minute = random_field(0, 59);
  RandomField hour = random_field(0, 5);
  RandomField day = random_field(1, 31);
  RandomField weekday = random_field(0, 6);

  [[nodiscard]] bool matches(std::time_t wall) const {
    std::tm time{};
    gmtime_r(&wall, &time);
    const bool by_date = day.values.contains(time.tm_mday);
    const bool by_weekday = weekday.values.contains(time.tm_wday);
    return minute.values.contains(time.tm_min) &&
           hour.values.contains(hour.starred() ? time.tm_hour % 6 : time.tm_hour) &&
           (day.starred() || weekday.starred() ? by_date && by_weekday : by_date || by_weekday);
  }

  [[nodiscard]] std::vector<std::time_t> due(std::time_t change, int offset_before,
                                             int offset_after) const {
    std::vector<std::time_t> times;
    std::time_t caught_up = change - 86400 + offset_before;
    for (std::time_t now = change - 86400 + 60; now <= change + 86400; now += 60) {
      const std::time_t wall = now + (now < change ? offset_before : offset_after);
      bool fixed_time_due = false;
      while (caught_up < wall) fixed_time_due |= matches(caught_up += 60);
      if (minute.starred() || hour.starred() ? matches(wall) : fixed_time_due) times.push_back(now);
    }
    return times;
  }
};

RC_GTEST_PROP(Cron, AgreesWithAMinuteByMinuteSimulation, ()) {
  const auto [zone, change, before, after] =
      *rc::gen::element(std::tuple("Europe/Berlin", "2024-03-31T01:00Z", 3600, 7200),
                        std::tuple("Europe/Berlin", "2024-10-27T01:00Z", 7200, 3600),
                        std::tuple("America/Santiago", "2024-04-07T03:00Z", -10800, -14400),
                        std::tuple("America/Santiago", "2024-09-08T04:00Z", -14400, -10800),
                        std::tuple("Australia/Lord_Howe", "2024-04-06T15:00Z", 39600, 37800),
                        std::tuple("Australia/Lord_Howe", "2024-10-05T15:30Z", 37800, 39600),
                        std::tuple("UTC", "2024-02-29T12:00Z", 0, 0));
  const Oracle oracle;
  const Schedule schedule = Schedule::parse(oracle.minute.text + " " + oracle.hour.text + " " +
                                                oracle.day.text + " * " + oracle.weekday.text,
                                            zone)
                                .value();
  const WallTime middle = schedule.parse_time(change).value();
  const auto due = oracle.due(middle.time_since_epoch().count(), before, after);
  for (WallTime time = middle - 24h; time < middle + 24h; time += 450s) {
    const auto expected = std::ranges::upper_bound(due, time.time_since_epoch().count());
    const WallTime next = schedule.next_after(time).value();
    if (expected == due.end())
      RC_ASSERT(next > middle + 24h);
    else
      RC_ASSERT(next.time_since_epoch().count() == *expected);
  }
}

}  // namespace
}  // namespace tidemark
