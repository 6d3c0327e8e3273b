#include "config/text/environment.h"

#include <algorithm>
#include <span>

#include "base/redactor.h"
#include "config/text/lines.h"
#include "config/text/words.h"

namespace tidemark {
namespace {

constexpr std::string_view kBlanks = " \t";

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
}

// The rest of the line, up to a # that follows a blank.
std::string_view take_bare(std::string_view& text) {
  const auto line = take_until(text, "\n");
  return trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

// As in a shell, a quoted value may span lines, and a backslash escapes only within double quotes.
Result<std::string> take_quoted(std::string_view& text) {
  constexpr std::string_view kEscapable = "\"\\$`";
  const char quote = text.front();
  std::string value;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      text.remove_prefix(i + 1);
      if (!take_bare(text).empty())
        return fail("text follows the closing quote; quote the whole value");
      return value;
    }
    if (quote == '"' && text[i] == '\\' && text.substr(i + 1, 1).find_first_of(kEscapable) == 0)
      ++i;
    value += text[i];
  }
  return fail("the quote is never closed; end the value with {}", quote);
}

Result<std::string> take_value(std::string_view& text) {
  auto unindented = text;
  skip_blanks(unindented);
  if (!unindented.starts_with('"') && !unindented.starts_with('\''))
    return std::string(take_bare(text));
  text = unindented;
  return take_quoted(text);
}

Status take_line(std::string_view& text, Variables& variables) {
  skip_blanks(text);
  if (text.starts_with('#') || text.starts_with('\n')) {
    take_until(text, "\n");
    return {};
  }
  const bool assigns = text.find('=') < text.find('\n');
  auto words = split(take_until(text, "="));
  if (words.size() == 2 && words.front() == "export") words.erase(words.begin());
  if (!assigns || words.size() != 1 || !is_variable_name(words.front()))
    return fail("this line sets no variable; write NAME=value, or start a comment with #");
  variables[std::string(words.front())] = TRY(within(words.front(), take_value(text)));
  return {};
}

}  // namespace

void Environment::Assignments::add(std::string name, std::string value) {
  if (holds_secret(name, value)) secret_places_.push_back(all_.size());
  all_.emplace_back(std::move(name), std::move(value));
}

void Environment::add(std::shared_ptr<const Assignments> assignments) {
  const std::size_t count = assignments->all_.size();
  layers_.push_back({std::move(assignments), count});
}

Variables Environment::variables() const {
  Variables variables;
  for (const auto& [assignments, count] : layers_)
    for (const auto& [name, value] : std::span(assignments->all_).first(count))
      variables[name] = value;
  return variables;
}

std::vector<std::string> Environment::secrets() const {
  std::vector<std::string> secrets;
  for (const auto& [assignments, count] : layers_)
    for (const std::size_t place : assignments->secret_places_)
      if (place < count) secrets.push_back(assignments->all_[place].second);
  return secrets;
}

Result<Variables> parse_env_file(std::string_view text, std::string_view path) {
  const std::string normal = TRY(normalize_text(text, path));
  Variables variables;
  Place place{path};
  for (std::string_view rest = normal; !rest.empty();) {
    const auto* start = rest.begin();
    if (const auto taken = take_line(rest, variables); !taken)
      return place.error("{}", taken.error().message);
    place.line += static_cast<int>(std::count(start, rest.begin(), '\n'));
  }
  return variables;
}

}  // namespace tidemark
