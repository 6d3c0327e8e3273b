// Reading the files that decide what the daemon runs.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/units.h"
#include "config/config.h"
#include "config/yaml/yaml.h"

namespace tidemark {

struct SourceFile {
  std::string path;
  std::string text;  // Normalized.
  uid_t owner = 0;
};

class Sources {
 public:
  explicit Sources(Permissions permissions, Bytes largest_file = 8 * kMiB);

  // Where permissions count, nobody but root may be able to write or replace the file.
  [[nodiscard]] Result<SourceFile> read(const std::string& path) const;
  // Its owner may too. The caller must pass it to check_owner() before it trusts the text.
  [[nodiscard]] Result<SourceFile> read_of_any_owner(const std::string& path) const;
  // Where permissions count, the owner must be root or `user`.
  [[nodiscard]] Status check_owner(const SourceFile& source, uid_t user = 0) const;
  // For a file that is read later, and need not exist yet.
  [[nodiscard]] Status check_path(const std::string& path) const;

 private:
  bool enforce_;
  Bytes largest_file_;
};

// The files that an entry of `include` or `crontabs` names.

// A pattern may match nothing. It passes over what editors and package managers leave behind, and
// in a folder named cron.d over what cron would. Each of the latter adds to `warnings`.
Result<std::vector<std::string>> expand_pattern(const YamlNode& node,
                                                std::vector<std::string>& warnings);

}  // namespace tidemark
