#include "model/json.h"

#include <cmath>
#include <cstring>

#include "base/text.h"

namespace tidemark {

using std::chrono::system_clock;

void redact_record(Json& record, const Redactor& redactor) {
  if (!record.is_object()) return;
  const auto redact_text = [&](Json& object, const char* key) {
    if (const auto text = object.find(key); text != object.end() && text->is_string())
      *text = redactor(text->get_ref<const std::string&>());
  };
  redact_text(record, "error");
  if (const auto command = record.find("command"); command != record.end() && command->is_array()) {
    std::vector<std::string> words;
    for (const Json& word : *command)
      if (word.is_string()) words.push_back(word);
    *command = redactor.arguments(words);
  }
  const Json::json_pointer processes("/resources/top_processes");
  if (record.contains(processes))
    for (Json& process : record[processes]) redact_text(process, "command");
}

double rounded(double value, double steps_a_unit) {
  return std::round(value * steps_a_unit) / steps_a_unit;
}

std::optional<system_clock::time_point> parse_iso_8601(const std::string& text) {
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
  const auto time =
      std::chrono::sys_seconds(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff)) +
      std::chrono::round<std::chrono::microseconds>(rest);
  if (time < std::chrono::sys_days() || time >= kTooLate) return std::nullopt;
  return time;
}

// Digit by digit, since a DAG writes four of these for each task.
std::string iso_8601(system_clock::time_point time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(std::chrono::floor<std::chrono::microseconds>(time - day));
  std::string text = "0000-00-00T00:00:00.000000+00:00";
  const auto put = [&](std::size_t last_digit, std::int64_t number) {
    for (; number > 0; number /= 10) text[last_digit--] = static_cast<char>('0' + number % 10);
  };
  put(3, static_cast<int>(date.year()));
  put(6, static_cast<unsigned>(date.month()));
  put(9, static_cast<unsigned>(date.day()));
  put(12, clock.hours().count());
  put(15, clock.minutes().count());
  put(18, clock.seconds().count());
  put(25, clock.subseconds().count());
  return text;
}

// In ASCII, so that no control character of a name can reach a terminal.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

bool is_modest(std::string_view json) {
  constexpr std::size_t kDeepest = 16;
  constexpr Count kMostComparisons = 8192 * 8192 / 2;
  std::vector<Count> keys{0};  // Of each open object or array.
  Count comparisons = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < json.size() && keys.size() <= kDeepest + 1; ++i) {
    const char letter = json[i];
    if (letter == '\\') ++i;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '{' || letter == '[') keys.push_back(0);
    if ((letter == '}' || letter == ']') && keys.size() > 1) keys.pop_back();
    if (letter == ':') comparisons += keys.back()++;
  }
  return keys.size() <= kDeepest + 1 && comparisons <= kMostComparisons;
}

}  // namespace tidemark
