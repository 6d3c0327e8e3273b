#include "tidemark/schedule.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <map>
#include <sstream>
#include <variant>
#include <vector>

#include "cron.h"
#include "tidemark/quantity.h"

namespace tidemark {
namespace {

struct Reboot {};
using Period = std::chrono::seconds;
using Timing = std::variant<Reboot, Period, Cron>;

// cctz would open any path, and remembers for ever each name that it is asked for.
bool is_zone_file(std::string_view name) {
  if (name.starts_with('/') || name.find("//") != std::string_view::npos ||
      name.find_first_of(std::string_view(".:\0", 3)) != std::string_view::npos)
    return false;
  const char* chosen = std::getenv("TZDIR");
  const std::filesystem::path zones =
      chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
  std::error_code ignored;
  return is_regular_file(zones / name, ignored);
}

Parsed<cctz::time_zone> load_zone(std::string_view name) {
  if (name.empty()) return cctz::local_time_zone();
  if (equal_ignoring_case(name, "UTC")) return cctz::utc_time_zone();
  cctz::time_zone zone;
  if (!is_zone_file(name) || !cctz::load_time_zone(std::string(name), &zone))
    return tl::unexpected("unknown time zone '" + std::string(name) +
                          "'; use a name such as Europe/London or UTC");
  return zone;
}

// As in "+05:30". Not "GMT+2", which is east to Java and west to POSIX.
std::optional<cctz::time_zone> zone_of_offset(std::string_view name) {
  WallTime midnight;
  const bool is_offset = name.size() == 6 && name.find_first_of("+-") == 0 && name[3] == ':' &&
                         cctz::parse("%Ez", std::string(name), cctz::utc_time_zone(), &midnight);
  if (!is_offset) return std::nullopt;
  return cctz::fixed_time_zone(-midnight.time_since_epoch());
}

Parsed<Timing> parse_period(std::string_view text) {
  const auto seconds = sum_terms(text, kTimeUnits, kTimeUnits.size());
  const Period longest = std::chrono::years(100);
  if (!seconds || *seconds < 1 || std::chrono::duration<double>(*seconds) > longest ||
      std::abs(*seconds - std::round(*seconds)) > 1e-6)
    return tl::unexpected<std::string>(
        "'every' takes whole seconds, from 1s to 100 years; write it like 'every 90s' or 'every "
        "1h30m'");
  return Period(std::llround(*seconds));
}

Parsed<Timing> parse_fields(const std::string& text) {
  std::istringstream stream(text);
  const std::vector<std::string> fields(std::istream_iterator<std::string>(stream), {});
  return parse_cron(fields);
}

Parsed<Timing> parse_nickname(const std::string& word) {
  static const std::map<std::string, std::string> nicknames{
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"}};
  if (word == "@reboot") return Reboot{};
  if (const auto found = nicknames.find(word); found != nicknames.end())
    return parse_fields(found->second);
  return tl::unexpected("unknown schedule '" + word +
                        "'; use @hourly, @daily, @weekly, @monthly, @yearly or @reboot");
}

Parsed<Timing> parse_timing(const std::string& text) {
  std::istringstream stream(text);
  std::string first;
  stream >> first >> std::ws;
  const std::string rest(std::istreambuf_iterator<char>(stream), {});
  if (first == "every" || first == "@every") return parse_period(rest);
  if (first.starts_with('@') && rest.empty()) return parse_nickname(first);
  return parse_fields(text);
}

}  // namespace

struct Schedule::Rule {
  std::string text;
  cctz::time_zone zone;
  Timing timing;
};

Parsed<Schedule> Schedule::parse(std::string_view text, std::string_view zone) {
  const auto timing = parse_timing(lower_case(text));
  if (!timing) return tl::unexpected(timing.error());
  const auto fixed = zone_of_offset(zone);
  const auto loaded = fixed ? *fixed : load_zone(zone);
  if (!loaded) return tl::unexpected(loaded.error());
  Schedule schedule;
  schedule.rule_ = std::make_shared<const Rule>(Rule{std::string(text), *loaded, *timing});
  return schedule;
}

std::optional<WallTime> Schedule::next_after(WallTime time) const {
  if (const auto* cron = std::get_if<Cron>(&rule_->timing))
    return next_match(*cron, rule_->zone, time);
  if (const auto* period = std::get_if<Period>(&rule_->timing)) {
    const Period elapsed = (time.time_since_epoch() % *period + *period) % *period;
    return time - elapsed + *period;
  }
  return std::nullopt;
}

bool Schedule::at_reboot() const { return std::holds_alternative<Reboot>(rule_->timing); }

std::optional<Period> Schedule::period() const {
  const auto* every = std::get_if<Period>(&rule_->timing);
  return every != nullptr ? std::optional(*every) : std::nullopt;
}

std::string Schedule::zone() const { return rule_->zone.name(); }

const std::string& Schedule::text() const { return rule_->text; }

std::string Schedule::format(WallTime time) const {
  return cctz::format("%Y-%m-%dT%H:%M:%S%Ez", time, rule_->zone);
}

std::optional<WallTime> Schedule::parse_time(const std::string& text) const {
  for (const char* clock : {"T%H:%M:%E*S", " %H:%M:%E*S", "T%H:%M", " %H:%M", ""})
    for (const char* offset : {"", "%Ez"})
      if (WallTime time;
          cctz::parse(std::string("%E4Y-%m-%d") + clock + offset, text, rule_->zone, &time))
        return time;
  return std::nullopt;
}

}  // namespace tidemark
