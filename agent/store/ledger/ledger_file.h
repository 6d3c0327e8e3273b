#pragma once

#include "base/files.h"
#include "store/ledger/database.h"

namespace tidemark {

// The ledger's SQLite file: its tables, and what is done about damage to it.
//
// SQLite takes a file that is empty for a new one, and a log that was cut for a crash. So the count
// of commits is kept both inside and beside it, and a ledger that is behind has lost some.
class LedgerFile {
 public:
  // A damaged file is set aside, and what can be read of it is carried over.
  static Result<LedgerFile> open(const std::string& path);
  // Does the same for damage that shows after the file was opened.
  Status rebuild(std::string_view cause);

  Database& database() { return database_; }
  [[nodiscard]] bool is_damaged() const { return database_.is_damaged(); }
  // Calls Database::transact, and counts the commit. An older format is brought up to date by the
  // first commit and not by open(), so that a ledger opens on a full disk too.
  Status transact(const std::function<Status()>& change);

 private:
  Status connect();
  void check_commits(std::int64_t expected);
  void note_commits() const;
  [[nodiscard]] std::string folder() const;

  std::string path_;
  Database database_;
  Fd commits_file_;
  std::int64_t commits_ = 0;
};

}  // namespace tidemark
