// What --help prints. The man page and the shell completions are made from this text, so
// packaging/manual/usage.h relies on its layout.
#pragma once

#include <string>

namespace CLI {
class App;
}

namespace tidemark {

// As it is typed: "agent dag run".
std::string full_name(const CLI::App& command);

// A description that has a "Usage:" line of its own gets no other.
std::string format_help(const CLI::App& command);

}  // namespace tidemark
