#include "base/text.h"
#include "config/text/lines.h"
#include "fuzz/targets.h"
#include "tidemark/letter_case.h"
#include "tidemark/schedule.h"

namespace tidemark::fuzz {

// Three lines: a schedule, its zone, and the time from which to follow it.
void schedule(std::string_view input) {
  using namespace std::chrono_literals;
  const std::string_view text = take_until(input, "\n");
  const std::string_view zone = take_until(input, "\n");
  const auto rule = Schedule::parse(text, zone);
  require(rule || !rule.error().empty());
  if (!rule) return;
  const Schedule lower = Schedule::parse(lower_case(text), zone).value();
  WallTime time = rule->parse_time(std::string(trim(input))).value_or(WallTime(1'800'000'000s));
  for (int step = 0; step < 4; ++step) {
    const auto next = rule->next_after(time);
    require(next == lower.next_after(time));
    if (!next) return;
    require(*next > time);
    // Where the search starts makes no difference, so no slot is found from one time but not
    // another.
    for (const WallTime start : {time + (*next - time) / 2, *next - 1s})
      require(rule->next_after(start) == next);
    // Until 1972 some offsets had seconds, which ISO 8601 cannot show.
    if (*next > WallTime(100'000'000s) && *next < WallTime(200'000'000'000s))
      require(rule->parse_time(rule->format(*next)) == next);
    time = *next;
  }
}

}  // namespace tidemark::fuzz
