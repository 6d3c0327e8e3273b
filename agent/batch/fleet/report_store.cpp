#include "batch/fleet/report_store.h"

#include "base/text.h"
#include "base/units.h"
#include "batch/fleet/job_store.h"
#include "batch/fleet/rows.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::int64_t kMostReportsAKey = 1000;
constexpr std::int64_t kMostBytesAKey = 16 * kMiB;

Database::Value history_point(const HostReport& report) {
  const auto part = report.parts.find("reading");
  if (part == report.parts.end()) return {};
  const Json& reading = part->second.body["reading"];
  return dump({part->second.body["collected_at"], fullness_of(reading).first,
               json_field(reading, "queue", "idle"), json_field(reading, "queue", "running")});
}

Status append_report(Database& database, const HostReport& report) {
  TRY(database.run(
      "INSERT INTO host_reports (key, received_at, bytes, point, record) VALUES (?, ?, ?, ?, ?)",
      {report.key, report.received_at, std::ssize(report.record), history_point(report),
       report.record}));
  TRY(database.run(
      "DELETE FROM host_reports WHERE id IN (SELECT id FROM ("
      "SELECT id, count(*) OVER newer AS reports, sum(bytes) OVER newer AS size FROM host_reports "
      "WHERE key = ? WINDOW newer AS (ORDER BY id DESC)) WHERE reports > ? OR size > ?)",
      {report.key, kMostReportsAKey, kMostBytesAKey}));
  for (const auto& [name, part] : report.parts)
    TRY(database.run(
        "REPLACE INTO report_parts VALUES (?, ?, ?, ?, ?)",
        {report.key, name, part.received_at, real_or_null(part.interval), dump(part.body)}));
  return {};
}

}  // namespace

Status store_report(Database& database, const HostReport& report) {
  return database.transact([&] {
    return append_report(database, report).and_then([&] {
      return store_workers(database, report.key, report.workers, report.received_at);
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
    keys[text_column(row[0])][text_column(row[1])] = {*real_column(row[2]), real_column(row[3]),
                                                      Json::parse(text_column(row[4]))};
  return keys;
}

Result<std::string> report_history(Database& database, const std::string& key, std::size_t limit) {
  const auto rows = TRY(database.run(
      "SELECT received_at, record FROM host_reports WHERE key = ? ORDER BY id DESC LIMIT ?",
      {key, static_cast<std::int64_t>(limit)}));
  std::string list = "[";
  for (auto row = rows.rbegin(); row != rows.rend(); ++row)
    list += fmt::format(R"({}{{"received_at":"{}","record":{}}})", row == rows.rbegin() ? "" : ",",
                        iso_time(*real_column(row->front())), text_column(row->back()));
  return list + ']';
}

Result<Json> reading_history(Database& database, const std::string& key) {
  Json points = Json::array();
  for (const auto& row : TRY(database.run(
           "SELECT point FROM host_reports WHERE key = ? AND point NOTNULL ORDER BY id", {key})))
    points.push_back(Json::parse(text_column(row[0])));
  return points;
}

}  // namespace tidemark
