// Parsing a command line: options whose values are read as people type them, --help, and errors.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "measure/tree/source.h"
#include "tidemark/letter_case.h"
#include "ui/cli/output.h"

namespace tidemark {

// An option whose text `parse` turns into a Result.
template <typename Target, typename Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, const std::string& type,
                        Target& target, const Parse& parse, const std::string& help) {
  const auto store = [&target, name, read = std::decay_t<Parse>(parse)](const std::string& text) {
    const auto value = read(text);
    if (!value) throw CLI::ValidationError(name, value.error().message);
    target = *value;
  };
  return app.add_option_function<std::string>(name, store, help)->type_name(type);
}

inline auto duration_from(Seconds least) {
  return [least](std::string_view text) -> Result<Seconds> {
    const Seconds duration = TRY(parse_duration(text));
    if (duration < least) return fail("'{}' is too short; the least is {:g}s", text, least.count());
    return duration;
  };
}

inline auto number_within(std::size_t least, std::size_t most) {
  return [=](std::string_view text) -> Result<std::size_t> {
    const auto number = to_number<std::size_t>(trim(text));
    if (!number || *number < least || *number > most)
      return fail("'{}' is not a whole number from {} to {}", text, least, most);
    return *number;
  };
}

// An option that takes one of a few words, which --help lists and shells complete.
template <typename Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Value& target,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::vector<std::string> words(choices.size());
  std::ranges::transform(choices, words.begin(), [](const auto& choice) { return choice.first; });
  const auto parse = [choices, words](const std::string& text) -> Result<Value> {
    for (const auto& [word, value] : choices)
      if (equal_ignoring_case(word, text)) return value;
    return fail("'{}' is not one of {}", text, join(words, ", "));
  };
  return add_parsed(app, name, join(words, "|"), target, parse, help);
}

CLI::Option* add_source_option(CLI::App& app, SourceChoice& source);
void add_report_files(CLI::App& app, OutputOptions& output);

// Gives an exit status if the program has nothing more to do, as after --help.
Result<std::optional<int>> parse_arguments(CLI::App& app, std::span<char*> arguments);

}  // namespace tidemark
