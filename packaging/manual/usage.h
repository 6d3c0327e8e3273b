// What the --help of a subcommand says, taken apart. Reading that text, and not CLI11's objects,
// reaches the subcommands of all our programs and adds no code to any of them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tidemark {

struct UsageEntry {
  std::string name;    // Of an option, its long name without the dashes.
  std::string letter;  // Empty if it has no short name.
  std::string value;   // Such as FILE or dot|mermaid. Empty for a flag.
  std::string meaning;
};

struct CommandUsage {
  std::string name;  // "agent dag run"
  std::string summary;
  std::string synopsis;  // What follows the name.
  std::vector<UsageEntry> subcommands;
  std::vector<UsageEntry> arguments;
  std::vector<UsageEntry> options;
  std::vector<std::string> notes;
};

// Of `agent` in the current folder and all its subcommands, each before its own.
Result<std::vector<CommandUsage>> read_usages();

}  // namespace tidemark
