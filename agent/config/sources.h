// Reading the files that decide what the daemon runs, and checking which users own them.
#pragma once

#include "base/units.h"
#include "config/config.h"

namespace tidemark {

struct SourceFile {
  std::string path;
  std::string text;  // Normalized.
  uid_t owner = 0;
};

class Sources {
 public:
  explicit Sources(Permissions permissions, Bytes largest_file = 8 * kMiB);

  // When permissions are enforced, only root may be able to write or replace the file.
  [[nodiscard]] Result<SourceFile> read(const std::string& path) const;
  // Also lets the file's owner write it. Call check_owner() before trusting the text.
  [[nodiscard]] Result<SourceFile> read_of_any_owner(const std::string& path) const;
  // When permissions are enforced, the owner must be root or `user`.
  [[nodiscard]] Status check_owner(const SourceFile& source, uid_t user = 0) const;
  // Checks the permissions of a file that is read later, and need not exist yet.
  [[nodiscard]] Status check_path(const std::string& path) const;

 private:
  bool enforce_;
  Bytes largest_file_;
};

// Unlike getpwnam, these lookups are safe on the thread that reloads the configuration.
std::optional<uid_t> uid_of_account(const std::string& name);
// Gives the number if the user has no name.
std::string name_of_account(uid_t uid);

}  // namespace tidemark
