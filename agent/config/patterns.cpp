#include "config/patterns.h"

#include <glob.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "config/crontab.h"
#include "config/values.h"

namespace tidemark {
namespace {

bool is_leftover(const std::filesystem::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".bak", ".disabled", ".orig", ".swp", ".rpmnew", ".rpmorig", ".rpmsave"});
  const std::string name = path.filename();
  const std::string extension = path.extension();
  return name.ends_with('~') || name.starts_with('#') || extension.starts_with(".dpkg-") ||
         extension.starts_with(".ucf-") || std::ranges::count(kExtensions, extension) > 0;
}

}  // namespace

Result<std::vector<std::string>> expand_pattern(const YamlNode& node,
                                                std::vector<std::string>& warnings) {
  const std::string path = TRY(read_path(node));
  if (node.text.find_first_of("*?[") == std::string::npos) return std::vector{path};
  glob_t found{};
  const auto stop_unless_absent = [](const char* /*path*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const std::string pattern = TRY(read_pattern(node));
  const int outcome = glob(pattern.c_str(), 0, stop_unless_absent, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (outcome != 0 && outcome != GLOB_NOMATCH)
    return node.error("cannot list {}; check the folder's permissions", path);

  const bool asks_for_extension = std::filesystem::path(path).has_extension();
  std::erase_if(paths, [&](const std::string& match) {
    if (is_leftover(match)) return true;
    if (std::error_code none; std::filesystem::is_directory(match, none)) {
      warnings.push_back(match + " is a folder, and is passed over");
      return true;
    }
    if (asks_for_extension || !is_ignored_by_cron(match)) return false;
    warnings.push_back(match + " is passed over, as cron would; to run it, list it by its name");
    return true;
  });
  return paths;
}

}  // namespace tidemark
