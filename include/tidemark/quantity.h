// Numbers with units, such as "1h30m". Schedules and the command line read them alike.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/letter_case.h"

namespace tidemark {

struct Unit {
  std::string_view spellings;  // In lower case, with spaces between.
  double factor;

  [[nodiscard]] bool is_spelled(std::string_view name) const {
    return (' ' + std::string(spellings) + ' ').find(' ' + std::string(name) + ' ') !=
           std::string::npos;
  }
};

inline constexpr std::array kTimeUnits{Unit{"ms msec millisecond milliseconds", 1e-3},
                                       Unit{"s sec secs second seconds", 1},
                                       Unit{"m min mins minute minutes", 60},
                                       Unit{"h hr hrs hour hours", 3600},
                                       Unit{"d day days", 86400},
                                       Unit{"w week weeks", 7 * 86400}};

// Sums up to `most_terms` pairs of a number and a unit. A lone number needs no unit.
inline std::optional<double> sum_terms(std::string_view typed, std::span<const Unit> units,
                                       std::size_t most_terms) {
  const std::string lower = lower_case(typed);
  std::string_view rest = lower;
  const auto take = [&rest](std::string_view characters) {
    const auto taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n", taken.size()), rest.size()));
    return taken;
  };
  take(" \t\r\n");
  double sum = 0;
  for (std::size_t term = 0; term < most_terms; ++term) {
    const auto digits = take("0123456789.");
    double number = 0;
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc() || stop != digits.end()) break;
    if (term == 0 && rest.empty()) return number;
    const auto name = take("abcdefghijklmnopqrstuvwxyz");
    const auto unit =
        std::ranges::find_if(units, [&](const Unit& known) { return known.is_spelled(name); });
    if (unit == units.end()) break;
    sum += number * unit->factor;
    if (rest.empty()) return sum;
  }
  return std::nullopt;
}

}  // namespace tidemark
