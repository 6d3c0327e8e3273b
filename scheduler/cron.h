// Cron expressions, with the rules of Debian's cron.
#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <span>

#include "tidemark/schedule.h"

namespace tidemark {

template <typename T>
using Parsed = tl::expected<T, std::string>;

// In each set, bit n stands for the value n.
struct Cron {
  using Set = std::uint64_t;
  static constexpr Set only(int value) { return Set{1} << value; }

  Set seconds = only(0);
  Set minutes = 0;
  Set hours = 0;
  Set months = 0;

  Set days = 0;
  bool last_day = false;          // L
  bool last_working_day = false;  // LW

  Set weekdays = 0;       // Sunday is 0.
  Set last_weekdays = 0;  // 5L
  Set nth_weekdays = 0;   // 1#2 is bit 7 * (2 - 1) + 1.

  // Neither day field starts with *, so a date need match only one of them.
  bool either_day = false;
  // Neither the minute nor the hour starts with *, so it runs once whatever the clocks do.
  bool fixed_time = false;
};

// From five fields, or six with seconds first, in lower case.
Parsed<Cron> parse_cron(std::span<const std::string> fields);

std::optional<WallTime> next_match(const Cron& cron, const cctz::time_zone& zone, WallTime after);

}  // namespace tidemark
