#include "store/ledger/database.h"

#include <sqlite3.h>

#include "base/text.h"

namespace tidemark {
namespace {

void bind(sqlite3_stmt* statement, int place, const Database::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    sqlite3_bind_int64(statement, place, *integer);
  else if (const auto* real = std::get_if<double>(&value))
    sqlite3_bind_double(statement, place, *real);
  else if (const auto* text = std::get_if<std::string>(&value))
    sqlite3_bind_text64(statement, place, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
}

Database::Value column(sqlite3_stmt* statement, int place) {
  switch (sqlite3_column_type(statement, place)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return sqlite3_column_int64(statement, place);
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, place);
    default:
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, place));
      return std::string(std::string_view(bytes, sqlite3_column_bytes(statement, place)));
  }
}

}  // namespace

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::optional<Seconds> Database::Row::seconds(std::size_t column) const {
  const auto* real = std::get_if<double>(&at(column));
  return real != nullptr ? std::optional(Seconds(*real)) : std::nullopt;
}

std::optional<Moment> Database::Row::time(std::size_t column) const {
  const auto since_epoch = seconds(column);
  return since_epoch ? std::optional(Moment(*since_epoch)) : std::nullopt;
}

void Database::note_damage() {
  is_damaged_ = true;
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

tl::unexpected<Error> Database::last_error() {
  sqlite3* connection = connection_.get();
  if (const int code = sqlite3_errcode(connection); code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
    note_damage();
  // Only ENOSPC is SQLITE_FULL. A quota that is used up is a "disk I/O error" like any other.
  const int cause =
      sqlite3_errcode(connection) == SQLITE_IOERR ? sqlite3_system_errno(connection) : 0;
  return fail("the ledger: {}{}", sqlite3_errmsg(connection),
              cause != 0 ? fmt::format(" ({})", std::strerror(cause)) : "");
}

Result<Database> Database::open(const std::string& path) {
  // SQLite's memory statistics take a lock at each allocation. Only the first call has an effect.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* connection = nullptr;
  const int outcome =
      sqlite3_open_v2(path.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database;
  database.connection_.reset(connection);
  if (outcome != SQLITE_OK) return database.last_error();
  return database;
}

Result<Database::Statement> Database::prepare(const std::string& statement) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    return last_error();
  return Statement(prepared);
}

// Reads the table from both ends, since a scan stops at the first page that is damaged.
Status Database::salvage(Database& damaged, const std::string& table) {
  for (const char* order : {"", "ORDER BY rowid DESC"}) {
    const auto rows = damaged.prepare(fmt::format("SELECT * FROM {} {}", table, order));
    if (!rows) continue;
    const int columns = sqlite3_column_count(rows->get());
    const Statement insert =
        TRY(prepare(fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", table,
                                join(std::vector<std::string>(columns, "?"), ","))));
    int outcome = 0;
    while ((outcome = sqlite3_step(rows->get())) == SQLITE_ROW) {
      for (int i = 0; i < columns; ++i)
        sqlite3_bind_value(insert.get(), i + 1, sqlite3_column_value(rows->get(), i));
      if (sqlite3_step(insert.get()) == SQLITE_FULL) return last_error();
      sqlite3_reset(insert.get());
    }
    if (outcome == SQLITE_DONE) break;
  }
  return {};
}

Result<std::vector<Database::Row>> Database::run(const char* statement, const Row& parameters) {
  Statement& kept = prepared_[statement];
  if (!kept) kept = TRY(prepare(statement));
  sqlite3_stmt* prepared = kept.get();
  for (std::size_t i = 0; i < parameters.size(); ++i)
    bind(prepared, static_cast<int>(i) + 1, parameters[i]);
  Result<std::vector<Row>> rows;
  int outcome = 0;
  while ((outcome = sqlite3_step(prepared)) == SQLITE_ROW) {
    Row& row = rows->emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) row.push_back(column(prepared, i));
  }
  if (outcome != SQLITE_DONE) rows = last_error();
  sqlite3_reset(prepared);
  sqlite3_clear_bindings(prepared);
  return rows;
}

Status Database::run_script(const char* statements) {
  if (sqlite3_exec(connection_.get(), statements, nullptr, nullptr, nullptr) != SQLITE_OK)
    return last_error();
  return {};
}

Status Database::transact(const std::function<Status()>& change) {
  TRY(run_script("BEGIN"));
  Status done = change().and_then([this] { return run_script("COMMIT"); });
  if (!done) std::ignore = run_script("ROLLBACK");
  return done;
}

}  // namespace tidemark
