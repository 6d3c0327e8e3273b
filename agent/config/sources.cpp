#include "config/sources.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <filesystem>

#include "base/files.h"
#include "config/text/lines.h"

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

struct AccountEntry {
  uid_t uid;
  std::string name;
};

// `look_up` is getpwnam_r or getpwuid_r.
template <typename Key, typename LookUp>
std::optional<AccountEntry> find_account(Key key, LookUp look_up) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(1024);
  while (look_up(key, &entry, strings.data(), strings.size(), &found) == ERANGE)
    strings.resize(2 * strings.size());
  if (found == nullptr) return std::nullopt;
  return AccountEntry{entry.pw_uid, entry.pw_name};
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

std::optional<uid_t> uid_of_account(const std::string& name) {
  const auto account = find_account(name.c_str(), getpwnam_r);
  return account ? std::optional(account->uid) : std::nullopt;
}

std::string name_of_account(uid_t uid) {
  const auto account = find_account(uid, getpwuid_r);
  return account ? account->name : std::to_string(uid);
}

}  // namespace tidemark
