#include "exec/jobserver/tool_versions.h"

#include <filesystem>

#include "base/text.h"
#include "exec/subprocess.h"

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

bool make_knows_fifo(const Command& command) {
  const std::string& program = command.arguments.front();
  const auto name = std::filesystem::path(program).filename();
  const std::string answer =
      output_of({name == "make" || name == "gmake" ? program : "make", "--version"}, command.user)
          .value_or("");
  const auto words = split(answer, " .\n");  // GNU Make 4.4.1
  return words.size() >= 4 && words[0] == "GNU" &&
         std::pair(to_number(words[2]), to_number(words[3])) >=
             std::pair(std::optional<std::int64_t>(4), std::optional<std::int64_t>(4));
}

}  // namespace tidemark
