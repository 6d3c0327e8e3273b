#include "usage.h"

#include <cstdio>

#include "base/files.h"
#include "base/text.h"

namespace tidemark {
namespace {

Result<std::string> help_text_of(const std::string& name) {
  FILE* output = popen(fmt::format("./{} --help", name).c_str(), "re");
  if (output == nullptr) return fail_errno("cannot run {}", name);
  auto text = read_all(fileno(output));
  if (pclose(output) != 0) return fail("'{} --help' failed", name);
  return text;
}

// As in "  -o, --output FILE  Write the report here".
Result<UsageEntry> parse_usage_entry(std::string_view line) {
  line = trim(line);
  const auto gap = line.find("  ");
  if (gap == std::string_view::npos) return fail("'{}' has no description", line);
  UsageEntry entry{.meaning = std::string(trim(line.substr(gap)))};
  for (const std::string_view word : split(line.substr(0, gap), " ,")) {
    if (word.starts_with("--"))
      entry.name = word.substr(2);
    else if (word.starts_with('-'))
      entry.letter = word.substr(1);
    else if (entry.name.empty())
      entry.name = word;
    else
      entry.value += (entry.value.empty() ? "" : ",") + std::string(word);
  }
  if (entry.name.empty()) return fail("'{}' has no long name", line);
  return entry;
}

std::vector<UsageEntry>& list_under(std::string_view heading, CommandUsage& usage) {
  if (heading == "Options:") return usage.options;
  return heading == "Arguments:" ? usage.arguments : usage.subcommands;
}

// A summary, a line of usage, lists under headings of which the options are the last, and notes.
Result<CommandUsage> parse_usage(const std::string& name, std::string_view text) {
  const auto lines = split(text, "\n");
  const std::string start = fmt::format("Usage: {} ", name);
  if (lines.size() < 2 || !lines[1].starts_with(start)) return fail("{} gives no usage", name);
  CommandUsage usage{.name = name,
                     .summary = std::string(lines[0]),
                     .synopsis = std::string(lines[1].substr(start.size()))};
  std::string_view heading;
  for (const std::string_view line : std::span(lines).subspan(2)) {
    const bool is_entry = line.starts_with(' ') && usage.notes.empty();
    if (is_entry) {
      UsageEntry entry = TRY(parse_usage_entry(line));
      list_under(heading, usage).push_back(std::move(entry));
    } else if (usage.options.empty()) {
      heading = line;
    } else {
      usage.notes.emplace_back(line);
    }
  }
  return usage;
}

}  // namespace

Result<std::vector<CommandUsage>> read_usages() {
  std::vector<CommandUsage> usages;
  for (std::vector<std::string> unread{"agent"}; !unread.empty();) {
    const std::string name = unread.back();
    unread.pop_back();
    const std::string text = TRY(help_text_of(name));
    CommandUsage usage = TRY(parse_usage(name, text));
    for (std::size_t left = usage.subcommands.size(); left > 0; --left)
      unread.push_back(name + ' ' + usage.subcommands[left - 1].name);
    usages.push_back(std::move(usage));
  }
  return usages;
}

}  // namespace tidemark
