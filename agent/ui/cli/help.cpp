#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

constexpr std::size_t kWidestAlignedTerm = 28;

struct HelpEntry {
  std::string heading;
  std::string term;
  std::string meaning;
};

std::string name_in_help(const CLI::Option& option) {
  if (option.nonpositional()) return option.get_name();
  std::string name = option.get_name(true);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

std::string with_value(const CLI::Option& option) {
  const bool takes_value = option.nonpositional() && option.get_items_expected_min() > 0;
  return name_in_help(option) + (takes_value ? ' ' + option.get_type_name() : "");
}

HelpEntry entry_of(const CLI::App& command, const CLI::Option& option) {
  std::string meaning = option.get_description();
  if (&option == command.get_help_ptr()) meaning = "Print this help";
  if (&option == command.get_version_ptr()) meaning = "Print the version";
  for (const CLI::Option* needed : option.get_needs()) {
    meaning[0] = static_cast<char>(std::tolower(meaning[0]));
    meaning = fmt::format("With {}: {}", name_in_help(*needed), meaning);
  }
  if (!option.nonpositional()) return {"Arguments", with_value(option), meaning};
  const auto& letters = option.get_snames();
  return {"Options", (letters.empty() ? "    " : '-' + letters.front() + ", ") + with_value(option),
          meaning};
}

std::vector<const CLI::Option*> shown_options(const CLI::App& command) {
  return command.get_options(
      [](const CLI::Option* option) { return !option->get_group().empty(); });
}

// CLI11 keeps a group of options, of which we ask for one, as a subcommand with no name.
std::vector<const CLI::App*> option_groups(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* part) { return part->get_name().empty(); });
}

std::vector<const CLI::App*> named_subcommands(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* part) { return !part->get_name().empty(); });
}

std::vector<const CLI::Option*> alternatives_of(const CLI::App& group) {
  auto options = shown_options(group);
  std::erase(options, group.get_help_ptr());
  return options;
}

std::string usage_of(const CLI::App& command) {
  std::vector<std::string> words{"Usage:", full_name(command), "[OPTIONS]"};
  for (const CLI::App* group : option_groups(command)) {
    std::vector<std::string> names;
    std::ranges::transform(alternatives_of(*group), std::back_inserter(names),
                           [](const CLI::Option* option) { return with_value(*option); });
    words.push_back(join(names, "|"));
  }
  for (const CLI::Option* option : shown_options(command)) {
    if (option->get_required())
      words.push_back(with_value(*option));
    else if (!option->nonpositional())
      words.push_back('[' + with_value(*option) + ']');
  }
  if (!named_subcommands(command).empty())
    words.emplace_back(command.get_require_subcommand_min() > 0 ? "SUBCOMMAND" : "[SUBCOMMAND]");
  return join(words);
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::vector<HelpEntry> entries_of(const CLI::App& command) {
  std::vector<HelpEntry> entries;
  const auto list_subcommand = [](const CLI::App* part) {
    return HelpEntry{part->get_group(), part->get_name(), first_line(part->get_description())};
  };
  std::ranges::transform(named_subcommands(command), std::back_inserter(entries), list_subcommand);
  auto options = shown_options(command);
  for (const CLI::App* group : option_groups(command))
    std::ranges::copy(alternatives_of(*group), std::inserter(options, options.begin()));
  std::ranges::stable_sort(options, {}, [&](const CLI::Option* option) {
    return std::pair(option->nonpositional(), option == command.get_help_ptr());
  });
  std::ranges::transform(options, std::back_inserter(entries),
                         [&](const CLI::Option* option) { return entry_of(command, *option); });
  return entries;
}

// Each heading comes once, in the order of its first entry.
std::string format_entries(const std::vector<HelpEntry>& entries) {
  std::size_t width = 0;
  std::vector<std::string> headings;
  for (const HelpEntry& entry : entries) {
    if (entry.term.size() <= kWidestAlignedTerm) width = std::max(width, entry.term.size());
    if (std::ranges::count(headings, entry.heading) == 0) headings.push_back(entry.heading);
  }
  std::string text;
  for (const std::string& heading : headings) {
    text += fmt::format("\n{}:\n", heading);
    for (const HelpEntry& entry : entries)
      if (entry.heading == heading)
        text += fmt::format("  {:{}}  {}\n", entry.term, width, entry.meaning);
  }
  return text;
}

}  // namespace

std::string full_name(const CLI::App& command) {
  std::string name = command.get_name();
  for (const CLI::App* above = command.get_parent(); above != nullptr; above = above->get_parent())
    name.insert(0, above->get_name() + ' ');
  return name;
}

std::string format_help(const CLI::App& command) {
  std::string text = command.get_description() + '\n';
  if (text.find("\nUsage: ") == std::string::npos) text += '\n' + usage_of(command) + '\n';
  text += format_entries(entries_of(command));
  if (const std::string footer = command.get_footer(); !footer.empty())
    text += '\n' + footer + '\n';
  return text;
}

}  // namespace tidemark
