#include "base/units.h"

#include <array>
#include <cmath>

#include "base/text.h"
#include "tidemark/quantity.h"

namespace tidemark {
namespace {

constexpr std::array kSizeUnits{Unit{"b byte bytes", 1},     Unit{"k kb ki kib", 0x1p10},
                                Unit{"m mb mi mib", 0x1p20}, Unit{"g gb gi gib", 0x1p30},
                                Unit{"t tb ti tib", 0x1p40}, Unit{"p pb pi pib", 0x1p50}};

std::string three_figures(double value, std::string_view unit) {
  const int decimals = static_cast<int>(value < 9.995) + static_cast<int>(value < 99.95);
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

}  // namespace

Result<Bytes> parse_size(std::string_view text) {
  const auto bytes = sum_terms(text, kSizeUnits, 1);
  if (!bytes) return fail("'{}' is not a size; write it like 512M or 1.5GiB", text);
  if (*bytes > 0x1p60) return fail("'{}' is too large; the most is 1024P", text);
  return static_cast<Bytes>(std::llround(*bytes));
}

Result<Seconds> parse_duration(std::string_view text) {
  const auto seconds = sum_terms(text, kTimeUnits, kTimeUnits.size());
  if (!seconds) return fail("'{}' is not a duration; write it like 90s or 1h30m", text);
  if (Seconds(*seconds) > std::chrono::years(100))
    return fail("'{}' is too long; the most is 100 years", text);
  return Seconds(*seconds);
}

Result<std::int64_t> parse_amount(std::string_view resource, std::string_view text) {
  constexpr std::int64_t kMost = 1'000'000'000'000;
  auto amount = to_number(text);
  if (!amount && resource == "memory_mb" && !to_number<double>(text))
    amount = (TRY(parse_size(text)) + kMiB - 1) / kMiB;
  if (amount && *amount < 0) return fail("{} is negative; give 0 or more", text);
  if (!amount || *amount > kMost)
    return fail("'{}' is not allowed; give a whole number from 0 to {}", text, kMost);
  return *amount;
}

std::string format_size(Bytes size) {
  if (size < kKiB) return fmt::format("{} B", size);
  auto value = static_cast<double>(size) / kKiB;
  for (const auto* unit : {"KiB", "MiB", "GiB", "TiB"}) {
    if (value < 1023.5) return three_figures(value, unit);
    value /= kKiB;
  }
  return three_figures(value, "PiB");
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds < 0.9995) return three_figures(seconds * 1000, "ms");
  if (seconds < 59.95) return three_figures(seconds, "s");
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m {:02}s", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace tidemark
