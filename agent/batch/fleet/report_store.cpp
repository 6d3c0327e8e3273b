#include "base/units.h"
#include "batch/fleet/job_store.h"

namespace tidemark {
namespace {

constexpr std::int64_t kMostReportsAKey = 1000;
constexpr std::int64_t kMostBytesAKey = 16 * kMiB;

Database::Value history_point(const HostReport& report) {
  if (!report.parts.reading) return {};
  const auto& [collected_at, reading] = report.parts.reading->body;
  const QueueReading queue = reading.queue.value_or(QueueReading());
  return to_json(PoolPoint{*collected_at, fullness_of(reading).first, queue.idle, queue.running});
}

Status append_report(Database& database, const HostReport& report) {
  TRY(database.run(
      "INSERT INTO host_reports (key, received_at, bytes, point, record) VALUES (?, ?, ?, ?, ?)",
      {report.key, unix_time(report.received_at), std::ssize(report.record.text),
       history_point(report), report.record.text}));
  TRY(database.run(
      "DELETE FROM host_reports WHERE id IN (SELECT id FROM ("
      "SELECT id, count(*) OVER newer AS reports, sum(bytes) OVER newer AS size FROM host_reports "
      "WHERE key = ? WINDOW newer AS (ORDER BY id DESC)) WHERE reports > ? OR size > ?)",
      {report.key, kMostReportsAKey, kMostBytesAKey}));
  std::vector<Database::Row> rows;
  for_each_field(report.parts, [&](std::string_view name, const auto& part) {
    if (part)
      rows.push_back({report.key, std::string(name), unix_time(part->received_at),
                      Database::value_of(part->interval), to_json(part->body)});
  });
  for (const Database::Row& row : rows)
    TRY(database.run("REPLACE INTO report_parts VALUES (?, ?, ?, ?, ?)", row));
  return {};
}

}  // namespace

Status store_report(Database& database, const HostReport& report) {
  return database.transact([&] {
    return append_report(database, report).and_then([&] {
      return store_workers(database, report.key, report.jobs, report.received_at);
    });
  });
}

Status forget_reports(Database& database, const std::string& key) {
  return database.transact([&]() -> Status {
    for (const char* statement :
         {"DELETE FROM host_reports WHERE key = ?", "DELETE FROM report_parts WHERE key = ?",
          "DELETE FROM queue_workers WHERE source = ?",
          "DELETE FROM pool_samples WHERE source = ?"})
      TRY(database.run(statement, {key}));
    return {};
  });
}

Result<PartsByKey> load_parts(Database& database) {
  PartsByKey keys;
  for (const auto& row :
       TRY(database.run("SELECT key, part, received_at, interval, body FROM report_parts")))
    for_each_field(keys[row.text(0)], [&](std::string_view name, auto& part) {
      if (name != row.text(1)) return;
      if (auto body = row.template json<decltype(part->body)>(4))
        part = {{*row.time(2), row.seconds(3)}, *std::move(body)};
    });
  return keys;
}

Result<ReportHistory> report_history(Database& database, const std::string& key,
                                     std::size_t limit) {
  ReportHistory history{key};
  for (auto& row : TRY(database.run(
           "SELECT received_at, record FROM host_reports WHERE key = ? ORDER BY id DESC LIMIT ?",
           {key, static_cast<std::int64_t>(limit)})))
    history.reports.push_back({*row.time(0), {row.take_text(1)}});
  std::ranges::reverse(history.reports);
  return history;
}

Result<std::vector<PoolPoint>> reading_history(Database& database, const std::string& key) {
  std::vector<PoolPoint> points;
  for (const auto& row : TRY(database.run(
           "SELECT point FROM host_reports WHERE key = ? AND point NOTNULL ORDER BY id", {key})))
    points.push_back(TRY(row.json<PoolPoint>(0)));
  return points;
}

}  // namespace tidemark
