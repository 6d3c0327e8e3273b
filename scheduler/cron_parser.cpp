#include <algorithm>
#include <array>
#include <charconv>

#include "cron.h"

namespace tidemark {
namespace {

using Set = Cron::Set;
constexpr auto npos = std::string_view::npos;

constexpr std::array<std::string_view, 12> kMonthNames{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kDayNames{"sunday",   "monday", "tuesday", "wednesday",
                                                    "thursday", "friday", "saturday"};

struct Field {
  const char* name;
  Set Cron::* set;
  int lowest;
  int highest;
  const char* other_forms = "";
  std::span<const std::string_view> value_names;
};

constexpr std::array kFields{
    Field{"second", &Cron::seconds, 0, 59},
    Field{"minute", &Cron::minutes, 0, 59},
    Field{"hour", &Cron::hours, 0, 23},
    Field{"day of the month", &Cron::days, 1, 31, ", L, LW"},
    Field{"month", &Cron::months, 1, 12, ", jan-dec", kMonthNames},
    Field{"day of the week", &Cron::weekdays, 0, 7, ", sun-sat, 5L, 1#2", kDayNames}};

std::optional<int> number_in(std::string_view text, int lowest, int highest) {
  int number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || stop != text.end() || number < lowest || number > highest) return {};
  return number;
}

// A number, or three letters or more of a name.
std::optional<int> parse_value(std::string_view text, const Field& field) {
  const auto named = std::ranges::find_if(field.value_names, [&](std::string_view name) {
    return text.size() >= 3 && name.starts_with(text);
  });
  if (named == field.value_names.end()) return number_in(text, field.lowest, field.highest);
  return field.lowest + static_cast<int>(named - field.value_names.begin());
}

bool is_any(std::string_view range, const Field& field) {
  return range == "*" ||
         (range == "?" && (field.set == &Cron::days || field.set == &Cron::weekdays));
}

// "*", "5" or "1-5", with or without a step. "5/10" goes on to the highest value.
std::optional<Set> parse_range(std::string_view item, const Field& field) {
  const auto slash = item.find('/');
  const auto range = item.substr(0, slash);
  const auto step = slash == npos ? 1 : number_in(item.substr(slash + 1), 1, 9999);
  std::optional<int> first = field.lowest;
  std::optional<int> last = field.highest;
  if (!is_any(range, field)) {
    const auto dash = range.find('-');
    first = parse_value(range.substr(0, dash), field);
    if (dash != npos)
      last = parse_value(range.substr(dash + 1), field);
    else if (slash == npos)
      last = first;
  }
  if (!step || !first || !last) return {};
  if (field.set == &Cron::weekdays && *last == 0 && *first > 0) last = 7;  // fri-sun
  if (*first > *last) return {};
  Set set = 0;
  for (int value = *first; value <= *last; value += *step) set |= Cron::only(value);
  return set;
}

// "5l" or "1#2".
bool add_weekday_of_month(Cron& cron, std::string_view item, const Field& field) {
  const auto mark = item.find_first_of("l#");
  const auto weekday = parse_value(item.substr(0, mark), field);
  if (mark == npos || !weekday) return false;
  if (item.substr(mark) == "l") {
    cron.last_weekdays |= Cron::only(*weekday % 7);
    return true;
  }
  const auto nth = number_in(item.substr(mark + 1), 1, 5);
  if (item[mark] != '#' || !nth) return false;
  cron.nth_weekdays |= Cron::only(7 * (*nth - 1) + *weekday % 7);
  return true;
}

bool add_item(Cron& cron, std::string_view item, const Field& field) {
  if (const auto set = parse_range(item, field))
    cron.*field.set |= *set;
  else if (field.set == &Cron::days && item == "l")
    cron.last_day = true;
  else if (field.set == &Cron::days && item == "lw")
    cron.last_working_day = true;
  else
    return field.set == &Cron::weekdays && add_weekday_of_month(cron, item, field);
  return true;
}

Parsed<void> parse_field(Cron& cron, std::string_view list, const Field& field) {
  cron.*field.set = 0;
  for (std::size_t start = 0; start <= list.size();) {
    const auto item = list.substr(start, list.find(',', start) - start);
    if (!add_item(cron, item, field))
      return tl::unexpected("'" + std::string(item.empty() ? list : item) + "' is not a valid " +
                            field.name + "; use " + std::to_string(field.lowest) + "-" +
                            std::to_string(field.highest) + field.other_forms +
                            ", *, a list, a rising range or a step such as */2");
    start += item.size() + 1;
  }
  return {};
}

bool is_wildcard(std::string_view list) { return list.starts_with('*') || list.starts_with('?'); }

}  // namespace

Parsed<Cron> parse_cron(std::span<const std::string> fields) {
  if (fields.size() != 5 && fields.size() != 6)
    return tl::unexpected(
        "a schedule has 5 fields (minute hour day month weekday) or 6 with seconds first, not " +
        std::to_string(fields.size()) + "; write it like '0 4 * * *', '@daily' or 'every 90s'");
  Cron cron;
  const auto kinds = std::span(kFields).last(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i)
    if (const auto parsed = parse_field(cron, fields[i], kinds[i]); !parsed)
      return tl::unexpected(parsed.error());
  if ((cron.weekdays & Cron::only(7)) != 0) cron.weekdays |= Cron::only(0);
  const auto five = fields.last(5);
  cron.fixed_time = !is_wildcard(five[0]) && !is_wildcard(five[1]);
  cron.either_day = !is_wildcard(five[2]) && !is_wildcard(five[4]);
  return cron;
}

}  // namespace tidemark
