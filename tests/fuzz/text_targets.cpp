#include <cmath>

#include "base/redactor.h"
#include "base/text.h"
#include "base/units.h"
#include "config/text/lines.h"
#include "config/text/words.h"
#include "fuzz/targets.h"
#include "tidemark/letter_case.h"
#include "ui/text/report.h"

namespace tidemark::fuzz {
namespace {

// As far as three figures show.
bool is_near(double shown, double exact) { return std::abs(shown - exact) <= exact / 100 + 1e-5; }

}  // namespace

void size(std::string_view input) {
  for (const char* resource : {"gpu", "memory_mb"})
    if (const auto amount = parse_amount(resource, input); accepted(amount)) require(*amount >= 0);
  const auto bytes = parse_size(input);
  if (!accepted(bytes)) return;
  require(parse_size(lower_case(input)).value() == *bytes);
  const Bytes shown = parse_size(format_size(*bytes)).value();
  require(is_near(static_cast<double>(shown), static_cast<double>(*bytes)));
}

void duration(std::string_view input) {
  const auto time = parse_duration(input);
  if (!accepted(time)) return;
  require(*time >= Seconds::zero());
  require(is_near(parse_duration(format_duration(*time)).value().count(), time->count()));
}

void time_format(std::string_view input) {
  const auto needs_tree = time_format_needs_tree(input);
  if (!accepted(needs_tree)) return;
  RunRecord record{.command = {"true"}, .duration = Seconds(61.5)};
  const rusage usage{.ru_utime = {1, 500'000}};
  const std::string unmeasured = format_time(input, record, usage);
  record.resources.emplace();
  require(*needs_tree || format_time(input, record, usage) == unmeasured);
  if (input.find_first_of("%\\") == std::string_view::npos)
    require(unmeasured == std::string(input) + '\n');
}

void iso_time(std::string_view input) {
  const std::string text(input);
  const auto time = parse_iso_8601(text);
  if (!time) return;
  require(unix_time(*time) >= 0);
  const auto again = parse_iso_8601(iso_8601(*time));
  require(again && std::chrono::abs(*again - *time) <= std::chrono::microseconds(1));
  // Nothing is passed over, and no date rolls over into the next month.
  require(!parse_iso_8601(text + 'x'));
  const bool is_plain = is_word(text, "-:") && text.find('T') == 10 && text.ends_with('Z');
  if (is_plain && text.find(":6") == std::string::npos)
    require(iso_8601(*time).starts_with(text.substr(0, 10)));
}

// The first line is a secret, and the rest is text.
void redaction(std::string_view input) {
  const std::string secret(take_until(input, "\n"));
  require(Redactor()(input) == input);
  require(is_printable(printable(input, secret.size() + 1)));
  const std::string shown = Redactor({secret})(input);
  const bool could_be_in_mark = secret.find_first_of("[]") != std::string::npos ||
                                Redactor::kMark.find(secret) != std::string::npos;
  require(could_be_in_mark || shown.find(secret) == std::string::npos);
  const std::size_t cut = input.size() / 2;
  require(shown.starts_with(Redactor({secret})(input, 0, cut)));
}

}  // namespace tidemark::fuzz
