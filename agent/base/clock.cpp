#include "base/clock.h"

#include <cstring>

#include "base/text.h"

namespace tidemark {

// Written digit by digit, since a DAG writes four times for each task.
std::string iso_8601(Moment time) {
  const auto rounded = std::chrono::round<std::chrono::microseconds>(time);
  const auto day = std::chrono::floor<std::chrono::days>(rounded);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(rounded - day);
  std::string text = "0000-00-00T00:00:00.000000+00:00";
  const auto put = [&](std::size_t last_digit, std::int64_t number) {
    for (; number > 0; number /= 10) text[last_digit--] = static_cast<char>('0' + number % 10);
  };
  put(3, static_cast<int>(date.year()) % 10'000);
  put(6, static_cast<unsigned>(date.month()));
  put(9, static_cast<unsigned>(date.day()));
  put(12, clock.hours().count());
  put(15, clock.minutes().count());
  put(18, clock.seconds().count());
  put(25, clock.subseconds().count());
  return text;
}

std::optional<Moment> parse_iso_8601(const std::string& text) {
  std::tm parts{};
  std::tm zone{};
  const char* fraction = strptime(text.c_str(), "%FT%T", &parts);
  if (fraction == nullptr) return std::nullopt;
  const std::size_t digits = *fraction == '.' ? 1 + std::strspn(fraction + 1, "0123456789") : 0;
  const Seconds rest(to_number<double>({fraction, digits}).value_or(0));
  const char* end = strptime(fraction + digits, "%z", &zone);
  if (end == nullptr) return std::nullopt;
  const auto after = std::string_view(text).substr(end - text.c_str());
  const bool names_zone = after.starts_with('[') && after.ends_with(']');  // As Java does.
  const auto date = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (!date.ok() || (!trim(after).empty() && !names_zone)) return std::nullopt;

  constexpr std::chrono::sys_days kTooLate(std::chrono::year(2200) / 1 / 1);
  const Moment time = WallTime(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff)) + rest;
  if (time < Moment() || time >= kTooLate) return std::nullopt;
  return time;
}

}  // namespace tidemark
