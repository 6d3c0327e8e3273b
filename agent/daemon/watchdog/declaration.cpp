#include "daemon/watchdog/declaration.h"

#include "base/text.h"
#include "config/sections.h"
#include "daemon/watchdog/json_fields.h"

namespace tidemark {

Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults) {
  Expectation expected{std::move(defaults)};
  TRY(within("options", read_json_fields(declaration.options, rule_fields(expected.rules))));
  if (declaration.schedule.empty()) return expected;
  const auto schedule = Schedule::parse(trim(declaration.schedule), declaration.zone);
  if (!schedule) return fail("schedule: {}", printable(schedule.error(), 300));
  expected.schedule = *schedule;
  return expected;
}

}  // namespace tidemark
