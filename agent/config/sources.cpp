#include "config/sources.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>

#include "base/files.h"
#include "base/units.h"
#include "config/crontab.h"
#include "config/text/lines.h"
#include "config/values.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

Status check_entry(const std::string& path, const struct stat& entry, uid_t user) {
  if (entry.st_uid != 0 && entry.st_uid != user)
    return fail("{0} belongs to user {1}; run chown -h root {0}", path, entry.st_uid);
  const bool sticky_folder = S_ISDIR(entry.st_mode) && (entry.st_mode & S_ISVTX) != 0;
  if ((entry.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !S_ISLNK(entry.st_mode) && !sticky_folder)
    return fail("others can write to {0}; run chmod go-w {0}", path);
  return {};
}

// Resolves the path as the kernel does, and checks each folder and link on the way, as far as
// they exist.
Status check_entries(const fs::path& path, uid_t user) {
  std::error_code ignored;
  const fs::path whole = fs::absolute(path, ignored);
  std::deque<fs::path> ahead(whole.begin(), whole.end());
  fs::path reached;
  for (int links = 0; !ahead.empty();) {
    const fs::path next = (reached / ahead.front()).lexically_normal();
    ahead.pop_front();
    struct stat entry{};
    if (lstat(next.c_str(), &entry) != 0)
      return errno == ENOENT ? Status() : fail_errno("cannot examine {}", next.string());
    TRY(check_entry(next, entry, user));
    if (!S_ISLNK(entry.st_mode)) {
      reached = next;
      continue;
    }
    if (++links > kMostLinks) return fail("{} is a loop of links", next.string());
    const fs::path target = fs::read_symlink(next, ignored);
    ahead.insert(ahead.begin(), target.begin(), target.end());
  }
  return {};
}

Status refusing(const std::string& path, const Status& status) {
  if (status) return {};
  return fail("root will not trust {}: {}", path, status.error().message);
}

bool is_leftover(const std::filesystem::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".bak", ".disabled", ".orig", ".swp", ".rpmnew", ".rpmorig", ".rpmsave"});
  const std::string name = path.filename();
  const std::string extension = path.extension();
  return name.ends_with('~') || name.starts_with('#') || extension.starts_with(".dpkg-") ||
         extension.starts_with(".ucf-") || std::ranges::count(kExtensions, extension) > 0;
}

}  // namespace

Sources::Sources(Permissions permissions, Bytes largest_file)
    : enforce_(permissions == Permissions::enforce && geteuid() == 0),
      largest_file_(largest_file) {}

Result<SourceFile> Sources::read(const std::string& path) const {
  SourceFile source = TRY(read_of_any_owner(path));
  TRY(check_owner(source));
  return source;
}

Result<SourceFile> Sources::read_of_any_owner(const std::string& path) const {
  const Fd fd = TRY(open_file(path, O_RDONLY | O_NONBLOCK));  // Opening a FIFO would wait.
  struct stat file{};
  if (fstat(fd.get(), &file) != 0) return fail_errno("cannot examine {}", path);
  if (!S_ISREG(file.st_mode))
    return fail("{} is not a regular file{}", path,
                S_ISDIR(file.st_mode) ? "; name the files in it, or use a pattern with *" : "");
  if (std::cmp_greater(file.st_size, largest_file_))
    return fail("{} is over {} MiB; split it into several files", path, largest_file_ / kMiB);
  if (enforce_) {
    TRY(refusing(path, check_entries(path, file.st_uid)));
    // The path may have led elsewhere when it was opened.
    TRY(refusing(path, check_entry(path, file, file.st_uid)));
  }
  const std::string bytes = TRY(read_all(fd.get()));
  std::string text = TRY(normalize_text(bytes, path));
  return SourceFile{path, std::move(text), file.st_uid};
}

Status Sources::check_owner(const SourceFile& source, uid_t user) const {
  if (!enforce_ || source.owner == 0 || source.owner == user) return {};
  return refusing(source.path,
                  fail("it belongs to user {}; run chown root {}", source.owner, source.path));
}

Status Sources::check_path(const std::string& path) const {
  return enforce_ ? refusing(path, check_entries(path, 0)) : Status();
}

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
