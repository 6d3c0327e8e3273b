#include "config/text/crontab_syntax.h"

#include "base/text.h"

namespace tidemark {
namespace {

std::string_view unquote(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() &&
                      (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

CrontabLine split_line(std::string_view text, const Place& place) {
  if (const auto equals = text.find('='); equals != std::string_view::npos)
    if (const auto name = unquote(trim(text.substr(0, equals))); is_variable_name(name))
      return {.place = place, .variable = name, .rest = unquote(trim(text.substr(equals + 1)))};
  const int fields = text.starts_with('@') ? 1 : 5;
  std::string schedule(take_word(text));
  for (int field = 1; field < fields; ++field) schedule.append(" ").append(take_word(text));
  return {.place = place, .schedule = std::move(schedule), .rest = text};
}

}  // namespace

std::vector<CrontabLine> split_crontab(std::string_view text, std::string_view path) {
  std::vector<CrontabLine> lines;
  for (Place place{path}; !text.empty(); ++place.line)
    if (const auto line = trim(take_until(text, "\n")); !line.empty() && !line.starts_with('#'))
      lines.push_back(split_line(line, place));
  return lines;
}

std::string_view take_word(std::string_view& text) {
  const auto word = take_until(text, kWhitespace);
  text = trim(text);
  return word;
}

CommandAndInput split_at_percent(std::string_view text) {
  CommandAndInput parts;
  std::string* part = &parts.command;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) {
      const char escaped = text[++i];
      if (escaped != '%' && (escaped != '\\' || part == &parts.input)) *part += '\\';
      *part += escaped;
    } else if (text[i] != '%') {
      *part += text[i];
    } else if (std::exchange(part, &parts.input) == &parts.input) {
      *part += '\n';
    }
  }
  if (!parts.input.empty() && !parts.input.ends_with('\n')) parts.input += '\n';
  return parts;
}

}  // namespace tidemark
