#pragma once

#include "base/files.h"
#include "store/ledger/database.h"

namespace tidemark {

// The statements that make an empty ledger.
extern const char* const kSchema;
// From format 1 to 2, which counts its commits, and may hold a run's output as KeptOutput packs it.
extern const char* const kToFormat2;

// The ledger's SQLite file: its format, and what is done about damage to it.
//
// SQLite takes a file that is empty for a new one, and a log that was cut for a crash. So the count
// of commits is kept both inside and beside it, and a ledger that is behind has lost some.
class LedgerFile {
 public:
  static constexpr int kFormat = 2;

  // A damaged file is set aside, and what can be read of it is carried over.
  static Result<LedgerFile> open(const std::string& path);
  // The same for damage that shows later.
  Status rebuild(std::string_view cause);

  Database& database() { return database_; }
  [[nodiscard]] bool is_damaged() const { return database_.is_damaged(); }
  // Database::transact, counted. The first also brings an older format up to date, so that a ledger
  // opens on a full disk too.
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
