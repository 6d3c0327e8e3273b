#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tidemark {

// An SQLite connection, for one thread.
class Database {
 public:
  using Value = std::variant<std::monostate, std::int64_t, double, std::string>;
  using Row = std::vector<Value>;

  static Result<Database> open(const std::string& path);

  // One statement, which is prepared once and so must be a literal. Gives its rows.
  Result<std::vector<Row>> run(const char* statement, const Row& parameters = {});
  Status run_script(const char* statements);
  // All of `change`, or nothing. It must stop at its first error, since SQLite may have rolled back
  // by then and would commit what follows by itself.
  Status transact(const std::function<Status()>& change);

  // Whether a statement has found the file corrupt. Closing then leaves the file as it is.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }
  void note_damage();
  // Adds the rows of that table that can still be read in `damaged`.
  Status salvage(Database& damaged, const std::string& table);

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

  Result<Statement> prepare(const std::string& statement);
  [[nodiscard]] tl::unexpected<Error> last_error();

  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<const char*, Statement> prepared_;
  bool is_damaged_ = false;
};

}  // namespace tidemark
