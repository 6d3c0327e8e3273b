#include "daemon/watchdog/watched_job.h"

#include <nlohmann/json.hpp>

#include "config/sections.h"
#include "daemon/watchdog/json_fields.h"

namespace tidemark {

Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults) {
  Expectation expected{std::move(defaults)};
  const Json options = TRY(parse_json(declaration.options.text));
  TRY(within("options", read_json_fields(options, rule_fields(expected.rules))));
  if (declaration.schedule.empty()) return expected;
  const auto schedule = Schedule::parse(trim(declaration.schedule), declaration.zone);
  if (!schedule) return fail("schedule: {}", printable(schedule.error(), 300));
  expected.schedule = *schedule;
  return expected;
}

}  // namespace tidemark
