#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tidemark {

// An SQLite connection, for one thread.
class Database {
 public:
  using Value = std::variant<std::monostate, std::int64_t, double, std::string>;
  // The values of a statement's parameters, or the columns of one of its rows.
  struct Row : std::vector<Value> {
    using std::vector<Value>::vector;

    [[nodiscard]] const std::string& text(std::size_t column) const {
      return std::get<std::string>(at(column));
    }
    std::string take_text(std::size_t column) {
      return std::move(std::get<std::string>(at(column)));
    }
    [[nodiscard]] std::int64_t integer(std::size_t column) const {
      return std::get<std::int64_t>(at(column));
    }
    // These two give nothing for NULL.
    [[nodiscard]] std::optional<Seconds> seconds(std::size_t column) const;
    [[nodiscard]] std::optional<Moment> time(std::size_t column) const;
    template <typename Decoded>
    [[nodiscard]] Result<Decoded> json(std::size_t column) const {
      auto decoded = from_json<Decoded>(text(column));
      if (!decoded)
        return fail("the ledger has a row that cannot be read: {}", decoded.error().message);
      return decoded;
    }
  };

  static Value value_of(std::optional<Seconds> seconds) {
    return seconds ? Value(seconds->count()) : Value();
  }
  static Value value_of(std::optional<Moment> time) {
    return time ? Value(unix_time(*time)) : Value();
  }

  static Result<Database> open(const std::string& path);

  // Runs one statement, which is prepared once and so must be a literal. Gives its rows.
  Result<std::vector<Row>> run(const char* statement, const Row& parameters = {});
  // Like run(), for a statement that gives no rows.
  Status execute(const char* statement, const Row& parameters = {}) {
    return run(statement, parameters).map([](const auto& /*rows*/) {});
  }
  Status run_script(const char* statements);
  // Stores all of `change`, or nothing. `change` must stop at its first error, since SQLite may
  // have rolled back by then and would commit what follows by itself.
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
