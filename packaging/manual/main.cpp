// Fills the templates of the man page and the completions from the --help of ./agent.
// usage: fill-manual TEMPLATE_FOLDER OUTPUT_FOLDER
#include <fcntl.h>

#include <algorithm>
#include <iostream>
#include <kainjow/mustache.hpp>
#include <map>

#include "base/files.h"
#include "usage.h"

namespace tidemark {
namespace {

using kainjow::mustache::data;
using Escapes = std::map<char, std::string_view>;

// Empty text is false, so that a section can ask for it.
data text_data(const std::string& text) { return text.empty() ? data(false) : data(text); }

data entries_data(const std::vector<UsageEntry>& entries) {
  data list(data::type::list);
  for (const UsageEntry& entry : entries)
    list.push_back(kainjow::mustache::object{{"name", entry.name},
                                             {"letter", text_data(entry.letter)},
                                             {"value", text_data(entry.value)},
                                             {"meaning", entry.meaning}});
  return list;
}

// What a word that is no option stands for: SUBCOMMAND, COMMAND, or the name of the argument.
std::string operand_of(const CommandUsage& usage) {
  if (!usage.subcommands.empty()) return "SUBCOMMAND";
  if (!usage.arguments.empty()) return usage.arguments.front().name;
  return usage.synopsis.find("COMMAND") == std::string::npos ? "" : "COMMAND";
}

data command_data(const CommandUsage& usage) {
  data notes(data::type::list);
  for (const std::string& line : usage.notes) notes.push_back(line);
  std::string identifier = usage.name;
  std::ranges::replace(identifier, ' ', '_');
  const std::string operand = operand_of(usage);
  return kainjow::mustache::object{{"command", usage.name},
                                   {"identifier", identifier},
                                   {"summary", usage.summary},
                                   {"synopsis", usage.synopsis},
                                   {"operand", text_data(operand)},
                                   {"has_subcommands", operand == "SUBCOMMAND"},
                                   {"runs_command", operand == "COMMAND"},
                                   {"subcommands", entries_data(usage.subcommands)},
                                   {"arguments", entries_data(usage.arguments)},
                                   {"options", entries_data(usage.options)},
                                   {"has_notes", !usage.notes.empty()},
                                   {"notes", notes}};
}

Status fill_template(const std::string& from, const std::string& to, const data& values,
                     const Escapes& escapes) {
  const std::string source = TRY(read_file(from));
  kainjow::mustache::mustache form(source);
  form.set_custom_escape([&escapes](const std::string& text) {
    std::string escaped;
    for (const char& letter : text)
      escaped += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
    return escaped;
  });
  const std::string text = form.render(values);
  if (!form.is_valid()) return fail("{}: {}", from, form.error_message());
  const Fd file = TRY(open_file(to, O_WRONLY | O_CREAT | O_TRUNC));
  return write_all(file.get(), text);
}

Status fill_templates(const std::string& from, const std::string& to) {
  const auto usages = TRY(read_usages());
  data commands(data::type::list);
  for (const CommandUsage& usage : usages) commands.push_back(command_data(usage));
  const data values =
      kainjow::mustache::object{{"version", TIDEMARK_VERSION}, {"commands", commands}};

  // In the shells' templates, values stand in single quotes.
  const std::map<std::string, Escapes> templates{
      {"agent.1", {{'\\', R"(\e)"}, {'-', R"(\-)"}, {'\'', R"(\(aq)"}, {'~', R"(\(ti)"}}},
      {"agent.bash", {{'\'', R"('\'')"}}},
      {"agent.zsh", {{'\'', R"('\'')"}, {':', R"(\:)"}, {'[', R"(\[)"}, {']', R"(\])"}}},
      {"agent.fish", {{'\'', R"(\')"}, {'\\', R"(\\)"}}}};
  for (const auto& [name, escapes] : templates)
    TRY(fill_template(fmt::format("{}/{}.in", from, name), fmt::format("{}/{}", to, name), values,
                      escapes));
  return {};
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) try {
  const tidemark::Status done = count == 3 ? tidemark::fill_templates(arguments[1], arguments[2])
                                           : tidemark::fail("name the two folders");
  if (!done) std::cerr << done.error().message << '\n';
  return done ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
