// Sizes and durations, as people type and read them.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "base/result.h"
#include "tidemark/types.h"

namespace tidemark {

inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = kKiB * 1024;
inline constexpr Bytes kGiB = kMiB * 1024;

// "512M", "1.5 GiB", "2gb". Memory comes in powers of 1024, however its unit is spelled.
// A bare number is bytes.
Result<Bytes> parse_size(std::string_view text);

// "90s", "1h30m", "2 min", "250ms". A bare number is seconds.
Result<Seconds> parse_duration(std::string_view text);

// Of a pool's resource: a whole number. memory_mb may also be a size, such as "4G".
Result<std::int64_t> parse_amount(std::string_view resource, std::string_view text);

// To the nearest step, so that it prints short.
inline double rounded(double value, double steps_a_unit) {
  return std::round(value * steps_a_unit) / steps_a_unit;
}

std::string format_size(Bytes size);            // "280 MiB", "1.76 GiB"
std::string format_duration(Seconds duration);  // "4.2 ms", "12.5 s", "1h 02m 03s"

}  // namespace tidemark
