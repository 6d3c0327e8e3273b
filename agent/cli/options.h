// Options whose values are read as people type them.
#pragma once

#include <CLI/CLI.hpp>

#include "base/letter_case.h"
#include "base/text.h"
#include "base/units.h"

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

template <typename Value>
auto one_of(std::vector<std::pair<std::string, Value>> choices) {
  return [choices = std::move(choices)](const std::string& text) -> Result<Value> {
    std::vector<std::string> names;
    for (const auto& [name, value] : choices) {
      if (equal_ignoring_case(name, text)) return value;
      names.push_back(name);
    }
    return fail("'{}' is not one of {}", text, join(names, ", "));
  };
}

// Gives an exit status if that is all there is to do, as after --help.
inline Result<std::optional<int>> parse_arguments(CLI::App& app, std::span<char*> arguments) {
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    return std::nullopt;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }
}

}  // namespace tidemark
