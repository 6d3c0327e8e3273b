#include "store/ledger/ledger_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "store/state_folder.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 2;

// Makes an empty ledger of format 1.
constexpr const char* kSchema = R"(
  BEGIN;
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    history TEXT NOT NULL, bytes INTEGER NOT NULL DEFAULT 0, UNIQUE (owner, origin, name));
  CREATE TABLE runs (
    job INTEGER NOT NULL REFERENCES jobs, number INTEGER NOT NULL, run_id TEXT NOT NULL,
    started_at REAL NOT NULL, bytes INTEGER NOT NULL,
    summary TEXT NOT NULL, series TEXT NOT NULL, lists TEXT NOT NULL, output TEXT NOT NULL,
    UNIQUE (job, number), UNIQUE (job, run_id));
  CREATE TRIGGER run_added AFTER INSERT ON runs
    BEGIN UPDATE jobs SET bytes = bytes + new.bytes WHERE id = new.job; END;
  CREATE TRIGGER run_pruned AFTER DELETE ON runs
    BEGIN UPDATE jobs SET bytes = bytes - old.bytes WHERE id = old.job; END;
  CREATE INDEX runs_by_age ON runs (started_at);
  CREATE TABLE watches (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    declaration TEXT NOT NULL, timing TEXT NOT NULL, state TEXT NOT NULL,
    UNIQUE (owner, origin, name));
  CREATE TABLE baselines (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL, successes TEXT NOT NULL,
    UNIQUE (owner, origin, name));
  CREATE TABLE alerts (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    id TEXT PRIMARY KEY, at REAL NOT NULL, alert TEXT NOT NULL, detail TEXT NOT NULL,
    recovered_from TEXT NOT NULL, run TEXT NOT NULL);
  CREATE INDEX alerts_by_job ON alerts (owner, name, id);
  CREATE TABLE outbox (
    owner INTEGER NOT NULL, origin TEXT NOT NULL, name TEXT NOT NULL,
    id TEXT PRIMARY KEY, event TEXT NOT NULL, reporter TEXT NOT NULL, alert_id TEXT NOT NULL,
    posted_at REAL NOT NULL, content TEXT NOT NULL);
  CREATE TABLE boot (id TEXT PRIMARY KEY);
  CREATE TABLE host_reports (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, received_at REAL NOT NULL, bytes INTEGER NOT NULL,
    point TEXT, record TEXT NOT NULL);
  CREATE INDEX host_reports_of_key ON host_reports (key, id, bytes);
  CREATE TABLE report_parts (
    key TEXT NOT NULL, part TEXT NOT NULL, received_at REAL NOT NULL, interval REAL,
    body TEXT NOT NULL, PRIMARY KEY (key, part));
  CREATE TABLE queue_workers (
    source TEXT NOT NULL, queue TEXT NOT NULL, id TEXT NOT NULL, noted_at REAL NOT NULL,
    submitted_at REAL NOT NULL, started_at REAL, finished_at REAL, status TEXT, domain TEXT,
    PRIMARY KEY (source, queue, id)) WITHOUT ROWID;
  CREATE TABLE pool_samples (
    source TEXT NOT NULL, queue TEXT NOT NULL, sampled_at REAL NOT NULL, sample TEXT NOT NULL,
    PRIMARY KEY (source, queue));
  PRAGMA user_version = 1;
  COMMIT;
)";

// Format 2 counts its commits, and may hold a run's output as KeptOutput packs it.
constexpr const char* kToFormat2 = R"(
  CREATE TABLE IF NOT EXISTS commits (count INTEGER NOT NULL);
  PRAGMA user_version = 2;
)";

// Exclusive locking needs no file of shared memory, so a ledger opens even on a full disk. Only the
// opening can meet another's lock. With no limit, the log would keep the size of the largest write.
constexpr const char* kSettings = R"(
  PRAGMA busy_timeout = 5000;
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA journal_mode = WAL;
  PRAGMA journal_size_limit = 8388608;
  PRAGMA synchronous = FULL;
  PRAGMA cache_size = -1024;
  PRAGMA temp_store = MEMORY;
)";

// Covers the tables that are read whole at the start.
constexpr const char* kCountGarbledRows = R"(
  SELECT (SELECT count(*) FROM jobs WHERE NOT json_valid(history)) +
         (SELECT count(*) FROM watches WHERE NOT (json_valid(declaration) AND json_valid(state))) +
         (SELECT count(*) FROM baselines WHERE NOT json_valid(successes)) +
         (SELECT count(*) FROM outbox WHERE NOT json_valid(content))
)";

constexpr const char* kDropWhatIsUnsound = R"(
  DELETE FROM jobs WHERE NOT json_valid(history);
  DELETE FROM watches WHERE NOT (json_valid(declaration) AND json_valid(state));
  DELETE FROM baselines WHERE NOT json_valid(successes);
  DELETE FROM outbox WHERE NOT json_valid(content);
  DELETE FROM alerts WHERE NOT json_valid(run);
  DELETE FROM runs WHERE job NOT IN (SELECT id FROM jobs)
    OR NOT (json_valid(summary) AND json_valid(series) AND json_valid(lists));
  UPDATE jobs SET bytes = (SELECT total(bytes) FROM runs WHERE job = jobs.id);
)";

Result<std::int64_t> number_from(Database& database, const char* statement) {
  const auto rows = TRY(database.run(statement));
  const auto* number = rows.empty() ? nullptr : std::get_if<std::int64_t>(rows[0].data());
  return number != nullptr ? *number : 0;
}

// Gives how many runs the new file has.
Result<std::int64_t> write_salvage(Database& damaged, const std::string& path) {
  TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  Database fresh = TRY(Database::open(path));
  TRY(fresh.run_script(kSchema));
  std::ignore = damaged.run_script("PRAGMA writable_schema = ON");  // It lets a cut file be read.
  const auto copy = [&]() -> Status {
    for (const auto& table : TRY(fresh.run("SELECT name FROM sqlite_schema WHERE type = 'table'")))
      TRY(fresh.salvage(damaged, table.text(0)));
    TRY(fresh.run_script(kToFormat2));
    return fresh.run_script(kDropWhatIsUnsound);
  };
  TRY(fresh.transact(copy));
  return number_from(fresh, "SELECT count(*) FROM runs");
}

void set_aside_with_log(const std::string& path, const std::string& folder, std::string_view why) {
  std::error_code none;
  fs::rename(path + "-wal", set_aside(path, folder, why) + "-wal", none);
}

}  // namespace

std::string LedgerFile::folder() const { return fs::absolute(path_).parent_path(); }

Result<LedgerFile> LedgerFile::open(const std::string& path) {
  LedgerFile file;
  file.path_ = path;
  file.commits_file_ = open_file(path + ".commits", O_RDWR | O_CREAT, 0600).value_or(Fd());
  auto expected = to_number(trim(read_all(file.commits_file_.get()).value_or(""))).value_or(0);
  // SQLite would delete the log of an empty file.
  if (std::error_code missing; expected > 0 && (fs::file_size(path, missing) == 0 || missing)) {
    set_aside_with_log(path, file.folder(), path + " is empty, so its history is lost");
    expected = 0;
  }
  const Status connected = file.connect();
  if (connected)
    file.check_commits(expected);
  else if (file.is_damaged())
    TRY(file.rebuild(connected.error().message));
  else
    return fail("cannot open {}: {}", path, connected.error().message);
  file.note_commits();
  return file;
}

Status LedgerFile::connect() {
  TRY(open_file(path_, O_RDWR | O_CREAT, 0600));  // SQLite gives its log the same mode.
  database_ = TRY(Database::open(path_));
  TRY(database_.run_script(kSettings));
  const auto format = TRY(number_from(database_, "PRAGMA user_version"));
  if (format > kFormat)
    return fail("it is of format {}, from a later Tidemark; this one reads up to {}", format,
                kFormat);
  if (format == 0) TRY(database_.run_script(kSchema));
  commits_ = format < 2 ? 0 : TRY(number_from(database_, "SELECT count FROM commits"));
  if (TRY(number_from(database_, kCountGarbledRows)) == 0) return {};
  database_.note_damage();
  return fail("the ledger has garbled rows");
}

// A ledger that has lost commits is still sound. Its log is copied, since our next write would
// overwrite what is left of the lost ones.
void LedgerFile::check_commits(std::int64_t expected) {
  if (commits_ >= expected) return;
  const std::string copy = path_ + "-wal.cut";
  std::error_code none;
  fs::copy_file(path_ + "-wal", copy, fs::copy_options::overwrite_existing, none);
  set_aside(copy, folder(),
            fmt::format("{} has lost its last {}: its log was cut, or it is an older copy", path_,
                        counted(expected - commits_, "change", "changes")));
}

Status LedgerFile::rebuild(std::string_view cause) {
  const std::string draft = path_ + ".new";
  const auto runs = write_salvage(database_, draft);
  if (!runs) {
    unlink(draft.c_str());
    return fail("{} is damaged, and cannot be rebuilt: {}; make room, or move it away", path_,
                runs.error().message);
  }
  database_ = {};
  set_aside_with_log(path_, folder(),
                     fmt::format("{}, so history may be lost; {} could be carried over", cause,
                                 counted(*runs, "run", "runs")));
  if (rename(draft.c_str(), path_.c_str()) != 0) return fail_errno("cannot replace {}", path_);
  TRY(connect());
  note_commits();
  return {};
}

Status LedgerFile::transact(const std::function<Status()>& change) {
  const auto counted_change = [&]() -> Status {
    if (commits_ == 0) TRY(database_.run_script(kToFormat2));
    TRY(change());
    return database_.execute("REPLACE INTO commits (rowid, count) VALUES (1, ?)", {commits_ + 1});
  };
  TRY(database_.transact(counted_change));
  ++commits_;
  note_commits();
  return {};
}

// Writes in place, which works on a full disk. No sync is needed: a count too low is harmless.
void LedgerFile::note_commits() const {
  const std::string text = fmt::format("{:20}\n", commits_);
  std::ignore = pwrite(commits_file_.get(), text.data(), text.size(), 0);
}

}  // namespace tidemark
