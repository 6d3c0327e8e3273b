#include "jobserver/old_ninja.h"

#include <filesystem>

#include "base/text.h"

namespace tidemark {

bool is_ninja(const Command& command) {
  return std::filesystem::path(command.arguments.front()).filename() == "ninja";
}

Status refuse_old_ninja(const Command& command) {
  if (!is_ninja(command)) return {};
  const std::string& program = command.arguments.front();
  const std::string answer = output_of({program, "--version"}, command.user).value_or("");
  const auto parts = split(trim(answer), ".");
  const bool is_old = parts.size() >= 2 && parts[0] == "1" && to_number(parts[1]).value_or(13) < 13;
  // Kitware's older builds have the protocol, and say so in their version.
  if (!is_old || answer.find("jobserver") != std::string::npos) return {};
  return fail("ninja {} would ignore the jobserver; use 1.13 or later", printable(trim(answer)));
}

}  // namespace tidemark
