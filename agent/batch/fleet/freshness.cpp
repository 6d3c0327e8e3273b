#include "batch/fleet/freshness.h"

#include <cctype>

#include "base/units.h"
#include "batch/tally.h"

namespace tidemark {
namespace {

constexpr double kUsualInterval = 300;
constexpr double kIntervalsMissed = 3;

}  // namespace

double life_of(const ReportPart& part) {
  return kIntervalsMissed * part.interval.value_or(kUsualInterval);
}

Json freshness(std::string_view done, double since, double life, double now) {
  const Json age = seconds_since(since, now);
  const bool stale = age > life;
  std::string message = fmt::format("{}{} {} ago.", stale ? "Stale: " : "", done,
                                    format_duration(Seconds(age.get<double>())));
  message.front() = static_cast<char>(std::toupper(message.front()));
  return {{"state", stale ? "stale" : "fresh"}, {"age_seconds", age}, {"message", message}};
}

Json freshness(const ReportPart& part, double now) {
  return freshness("last heard from", part.received_at, life_of(part), now);
}

Json absence(std::string_view why) {
  return {
      {"state", "absent"}, {"age_seconds", nullptr}, {"message", fmt::format("Absent: {}.", why)}};
}

Json liveness(std::string_view message) {
  return {{"state", "fresh"}, {"age_seconds", 0}, {"message", message}};
}

}  // namespace tidemark
