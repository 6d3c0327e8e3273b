#include "ui/cli/options.h"

#include <unistd.h>

#include <cctype>

namespace tidemark {
namespace {

constexpr std::size_t kWidestAlignedTerm = 28;

struct HelpEntry {
  std::string heading;
  std::string term;
  std::string meaning;
};

// As it is typed: "agent dag run".
std::string full_name(const CLI::App& command) {
  std::string name = command.get_name();
  for (const CLI::App* above = command.get_parent(); above != nullptr; above = above->get_parent())
    name.insert(0, above->get_name() + ' ');
  return name;
}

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

// CLI11 keeps a group of alternative options as a subcommand with no name.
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
    for (const CLI::Option* option : alternatives_of(*group)) names.push_back(with_value(*option));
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
  for (const CLI::App* part : named_subcommands(command))
    entries.push_back({part->get_group(), part->get_name(), first_line(part->get_description())});
  auto options = shown_options(command);
  for (const CLI::App* group : option_groups(command))
    std::ranges::copy(alternatives_of(*group), std::inserter(options, options.begin()));
  std::ranges::stable_sort(options, {}, [&](const CLI::Option* option) {
    return std::pair(option->nonpositional(), option == command.get_help_ptr());
  });
  for (const CLI::Option* option : options) entries.push_back(entry_of(command, *option));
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

// The man page and the shell completions are made from this text, so packaging/manual/usage.h
// relies on its layout. A description that has a "Usage:" line of its own gets no other.
std::string format_help(const CLI::App& command) {
  std::string text = command.get_description() + '\n';
  if (text.find("\nUsage: ") == std::string::npos) text += '\n' + usage_of(command) + '\n';
  text += format_entries(entries_of(command));
  if (const std::string footer = command.get_footer(); !footer.empty())
    text += '\n' + footer + '\n';
  return text;
}

// The innermost subcommand that was named.
const CLI::App& chosen_command(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return *command;
}

Result<std::optional<int>> print_and_end(const std::string& text) {
  TRY(write_all(STDOUT_FILENO, text));
  return 0;
}

Error misuse(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& command = chosen_command(app);
  const std::string help = fmt::format("'{} --help'", full_name(command));
  std::vector<std::string> extras = app.remaining(true);
  std::erase(extras, "--");
  if (extras.empty()) return {fmt::format("{}; see {}", error.what(), help)};
  const std::string& word = extras.front();
  if (word.starts_with('-'))
    return {fmt::format("there is no option {}; {} lists them", word, help)};
  if (command.get_require_subcommand_max() > 0 && command.get_parent() == nullptr)
    return {fmt::format("there is no subcommand '{}'; {} lists them", word, help)};
  return {fmt::format("'{}' is one argument too many; see {}", word, help)};
}

}  // namespace

CLI::Option* add_source_option(CLI::App& app, SourceChoice& source) {
  return add_choice(app, "--source", source,
                    {{"auto", SourceChoice::automatic},
                     {"ebpf", SourceChoice::ebpf},
                     {"proc", SourceChoice::proc}},
                    "How to measure (auto: eBPF, or else /proc)");
}

void add_report_files(CLI::App& app, OutputOptions& output) {
  app.add_option("-o,--output", output.path, "Write the report here; - is stdout")
      ->type_name("FILE");
  app.add_option("--trace", output.trace_path, "Also write a trace for Perfetto or Chrome")
      ->type_name("FILE");
  app.add_option("--html", output.html_path, "Also write a page with charts, as one file")
      ->type_name("FILE");
}

Result<std::optional<int>> parse_arguments(CLI::App& app, std::span<char*> arguments) {
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    return print_and_end(format_help(chosen_command(app)));
  } catch (const CLI::CallForVersion& version) {
    return print_and_end(fmt::format("{}\n", version.what()));
  } catch (const CLI::ExtrasError& error) {
    return tl::unexpected(misuse(app, error));
  } catch (const CLI::RequiredError& error) {
    return tl::unexpected(misuse(app, error));
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }
}

}  // namespace tidemark
