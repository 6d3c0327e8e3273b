#include <bit>

#include "cron.h"

namespace tidemark {
namespace {

using Set = Cron::Set;
using Civil = cctz::civil_second;
using Lookup = cctz::time_zone::civil_lookup;

// The rarest date, 29 February on a given weekday, comes round in 40 years at most.
constexpr int kYearsToSearch = 41;

bool has(Set set, int value) { return (set & Cron::only(value)) != 0; }

// The least member that is at least `from`, or else `end`.
int first_from(Set set, int from, int end) {
  return std::countr_zero((set | Cron::only(end)) >> from) + from;
}

bool matches_day(const Cron& cron, int day, int weekday, int month_length) {
  const int days_left = month_length - day;
  const bool last_working_day =
      weekday == 5 ? days_left <= 2 : days_left == 0 && weekday != 0 && weekday != 6;
  const bool by_date = has(cron.days, day) || (cron.last_day && days_left == 0) ||
                       (cron.last_working_day && last_working_day);
  const bool by_weekday = has(cron.weekdays, weekday) ||
                          (has(cron.last_weekdays, weekday) && days_left < 7) ||
                          has(cron.nth_weekdays, (day - 1) / 7 * 7 + weekday);
  return cron.either_day ? by_date || by_weekday : by_date && by_weekday;
}

// The first match in the month of `from`, or else the first of the next month.
cctz::civil_day first_day_from(const Cron& cron, cctz::civil_day from) {
  const cctz::civil_day next_month = cctz::civil_month(from) + 1;
  if (!has(cron.months, from.month())) return next_month;
  const int length = (next_month - 1).day();
  const int weekday = static_cast<int>(cctz::get_weekday(from)) + 1;  // cctz starts on Monday.
  for (int ahead = 0; from.day() + ahead <= length; ++ahead)
    if (matches_day(cron, from.day() + ahead, (weekday + ahead) % 7, length)) return from + ahead;
  return next_month;
}

// Moves up to the next value of the largest field that does not match. A match stays as it is.
Civil advance(const Cron& cron, Civil time) {
  const cctz::civil_day today(time);
  if (const auto day = first_day_from(cron, today); day != today) return day;
  if (const int hour = first_from(cron.hours, time.hour(), 24); hour != time.hour())
    return cctz::civil_hour(today) + hour;
  if (const int minute = first_from(cron.minutes, time.minute(), 60); minute != time.minute())
    return cctz::civil_minute(time) + (minute - time.minute());
  return time + (first_from(cron.seconds, time.second(), 60) - time.second());
}

std::optional<Civil> first_match_from(const Cron& cron, Civil time, cctz::year_t last_year) {
  while (time.year() <= last_year) {
    const Civil next = advance(cron, time);
    if (next == time) return time;
    time = next;
  }
  return std::nullopt;
}

// Follows the wall clock forwards from `from`, and so never returns to an hour that repeats.
std::optional<WallTime> search(const Cron& cron, const cctz::time_zone& zone, Civil from,
                               WallTime after) {
  const auto last_year = from.year() + kYearsToSearch;
  while (const auto match = first_match_from(cron, from, last_year)) {
    const Lookup found = zone.lookup(*match);
    if (found.kind == Lookup::SKIPPED) {
      if (cron.fixed_time && found.trans > after) return found.trans;
      from = cctz::convert(found.trans, zone);
      continue;
    }
    if (found.pre > after) return found.pre;
    if (!cron.fixed_time && found.post > after) return found.post;
    from = *match + 1;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WallTime> next_match(const Cron& cron, const cctz::time_zone& zone, WallTime after) {
  const Civil now = cctz::convert(after, zone);
  const auto next = search(cron, zone, now + 1, after);
  const Lookup here = zone.lookup(now);
  const bool clocks_will_go_back = here.kind == Lookup::REPEATED && after < here.trans;
  if (!clocks_will_go_back || (next && *next < here.trans)) return next;
  return search(cron, zone, cctz::convert(here.trans, zone), here.trans - std::chrono::seconds(1));
}

}  // namespace tidemark
