#include "batch/fleet/fleet_store.h"

#include <algorithm>

#include "base/text.h"
#include "batch/tally.h"

namespace tidemark {
namespace {

constexpr std::int64_t kMostReportsAKey = 1000;
constexpr std::int64_t kMostBytesAKey = 16 * kMiB;
constexpr Count kMostWorkersASource = 200'000;
constexpr Count kMostQueuesAKey = 500;
constexpr Count kMostQueuesAUser = 32;
constexpr Seconds kOneHour = std::chrono::hours(1);
constexpr Seconds kOneDay = std::chrono::days(1);
constexpr Seconds kEvidenceLife = 2 * kOneDay;
constexpr Seconds kUnmentionedLife = 7 * kOneDay;

Status store_worker(Database& database, const std::string& source, const BatchJob& worker,
                    Moment now) {
  TRY(database.run("REPLACE INTO queue_workers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   {source, worker.queue, worker.id, unix_time(now), unix_time(worker.submitted_at),
                    Database::value_of(worker.started_at), Database::value_of(worker.finished_at),
                    unless_empty(worker.status).value_or("unknown"), domain_of(worker.node)}));
  if (!worker.pool_sample) return {};
  TRY(
      database.run("INSERT INTO pool_samples VALUES (?1, ?2, ?3, ?4) ON CONFLICT (source, queue) "
                   "DO UPDATE SET sampled_at = ?3, sample = ?4 WHERE ?3 > sampled_at",
                   {source, worker.queue, unix_time(worker.pool_sample->sampled_at),
                    to_json(worker.pool_sample)}));
  return {};
}

Status forget_old_workers(Database& database, Moment now) {
  TRY(database.run(
      "DELETE FROM queue_workers WHERE finished_at < ? OR (noted_at < ? AND source NOT LIKE '@%')",
      {unix_time(now - kEvidenceLife), unix_time(now - kUnmentionedLife)}));
  TRY(database.run("DELETE FROM pool_samples WHERE sampled_at < ?",
                   {unix_time(now - kSampleLife)}));
  return {};
}

Status check_room(Database& database, const std::string& source) {
  const Count most_queues = source.starts_with('@') ? kMostQueuesAUser : kMostQueuesAKey;
  const auto rows = TRY(database.run(
      "SELECT count(*), (SELECT count(*) FROM (SELECT queue FROM queue_workers WHERE source = ?1 "
      "UNION SELECT queue FROM pool_samples WHERE source = ?1)) "
      "FROM queue_workers WHERE source = ?1",
      {source}));
  if (std::cmp_less_equal(rows[0].integer(0), kMostWorkersASource) &&
      std::cmp_less_equal(rows[0].integer(1), most_queues))
    return {};
  return fail(ErrorKind::too_large, "{} may have at most {} workers in {} queues", source,
              kMostWorkersASource, most_queues);
}

Status count_open(Database& database, QueueSurvey& queues) {
  for (const auto& row :
       TRY(database.run("SELECT queue, source, sum(finished_at ISNULL AND started_at ISNULL), "
                        "min(iif(finished_at ISNULL AND started_at ISNULL, submitted_at, NULL)), "
                        "sum(finished_at ISNULL AND started_at NOTNULL) "
                        "FROM queue_workers GROUP BY source, queue"))) {
    QueueFacts& queue = queues[row.text(0)];
    queue.sources.insert(row.text(1));
    queue.waiting += row.integer(2);
    if (const auto oldest = row.time(3))
      queue.oldest_submission = std::min(*oldest, queue.oldest_submission.value_or(*oldest));
    queue.running += row.integer(4);
  }
  return {};
}

Status count_waits(Database& database, QueueSurvey& queues, Moment now) {
  ByName<std::vector<Seconds>> waits;
  for (const auto& row :
       TRY(database.run("SELECT queue, max(started_at - submitted_at, 0.0), started_at > ? "
                        "FROM queue_workers WHERE started_at > ?",
                        {unix_time(now - kOneHour), unix_time(now - kOneDay)}))) {
    waits[row.text(0)].emplace_back(std::chrono::round<std::chrono::milliseconds>(*row.seconds(1)));
    queues[row.text(0)].started_last_hour += row.integer(2);
  }
  for (auto& [name, sorted] : waits) {
    std::ranges::sort(sorted);
    const std::size_t count = sorted.size();
    QueueFacts& queue = queues[name];
    queue.started_last_day = count;
    queue.median_wait = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    queue.p90_wait = sorted[(count * 9 + 9) / 10 - 1];
  }
  return {};
}

// `statement` gives a queue, a name and a count.
Status count_by_name(Database& database, QueueSurvey& queues, ByName<Count> QueueFacts::* counts,
                     const char* statement, Moment since) {
  for (const auto& row : TRY(database.run(statement, {unix_time(since)})))
    (queues[row.text(0)].*counts)[row.text(1)] = row.integer(2);
  return {};
}

Status find_samples(Database& database, QueueSurvey& queues) {
  for (const auto& row :
       TRY(database.run("SELECT queue, max(sampled_at), sample FROM pool_samples GROUP BY queue")))
    queues[row.text(0)].sample = row.json<std::optional<PoolSample>>(2).value_or(std::nullopt);
  return {};
}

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

Status store_workers(Database& database, const std::string& source,
                     std::span<const BatchJob> workers, Moment now) {
  for (const BatchJob& worker : workers) TRY(store_worker(database, source, worker, now));
  return workers.empty() || source == kLocalSource ? Status() : check_room(database, source);
}

Status write_off_workers(Database& database, Moment now) {
  TRY(
      database.run("UPDATE queue_workers SET finished_at = ?, status = 'lost' "
                   "WHERE finished_at ISNULL AND source LIKE '@%'",
                   {unix_time(now)}));
  return {};
}

Result<QueueSurvey> survey_queues(Database& database, Moment now) {
  std::ignore = forget_old_workers(database, now);  // A full disk can still be read.
  QueueSurvey queues;
  TRY(count_open(database, queues));
  TRY(count_waits(database, queues, now));
  TRY(count_by_name(database, queues, &QueueFacts::ended_last_day,
                    "SELECT queue, status, count(*) FROM queue_workers WHERE finished_at > ? "
                    "GROUP BY queue, status",
                    now - kOneDay));
  TRY(count_by_name(database, queues, &QueueFacts::started_by_domain,
                    "SELECT queue, domain, count(*) FROM queue_workers WHERE started_at > ? "
                    "GROUP BY queue, domain",
                    now - kEvidenceLife));
  TRY(find_samples(database, queues));
  return queues;
}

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
