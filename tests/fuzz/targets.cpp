#include "fuzz/targets.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/text.h"

namespace tidemark::fuzz {

void require(bool holds, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

bool is_printable(std::string_view text) { return printable(text) == text; }

std::optional<Json> json_in(std::string_view text) {
  Json json = parse_json(text).value_or(Json());
  if (!json.is_structured()) return std::nullopt;
  return json;
}

const std::string& own_folder() {
  static const std::string folder =
      std::filesystem::temp_directory_path() / fmt::format("tidemark-fuzz-{}", getpid());
  return folder;
}

std::string write_own_file(const std::string& name, std::string_view text) {
  const auto path = std::filesystem::path(own_folder()) / name;
  std::filesystem::create_directories(path.parent_path());
  require((std::ofstream(path) << text).good());
  return path;
}

}  // namespace tidemark::fuzz
