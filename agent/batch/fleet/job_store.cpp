#include "batch/fleet/job_store.h"

#include <algorithm>

#include "batch/fleet/host_report.h"
#include "batch/fleet/rows.h"

namespace tidemark {
namespace {

constexpr Count kMostWorkersASource = 200'000;
constexpr Count kMostQueuesAKey = 500;
constexpr Count kMostQueuesAUser = 32;
constexpr double kEvidenceLife = 2 * kDaySeconds;
constexpr double kUnmentionedLife = 7 * kDaySeconds;

Database::Value time_or_null(const std::optional<QueueWorker::Time>& time) {
  return time ? Database::Value(unix_time(*time)) : Database::Value();
}

Status store_worker(Database& database, const std::string& source, const QueueWorker& worker,
                    double now) {
  TRY(database.run("REPLACE INTO queue_workers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   {source, worker.queue, worker.id, now, unix_time(worker.submitted_at),
                    time_or_null(worker.started_at), time_or_null(worker.finished_at),
                    worker.status.empty() ? "unknown" : worker.status, domain_of(worker.node)}));
  if (worker.pool_sample.is_null()) return {};
  const auto sampled_at = TRY(time_in(worker.pool_sample, "sampled_at"));
  TRY(
      database.run("INSERT INTO pool_samples VALUES (?1, ?2, ?3, ?4) ON CONFLICT (source, queue) "
                   "DO UPDATE SET sampled_at = ?3, sample = ?4 WHERE ?3 > sampled_at",
                   {source, worker.queue, time_or_null(sampled_at), dump(worker.pool_sample)}));
  return {};
}

Status forget_old_workers(Database& database, double now) {
  TRY(database.run(
      "DELETE FROM queue_workers WHERE finished_at < ? OR (noted_at < ? AND source NOT LIKE '@%')",
      {now - kEvidenceLife, now - kUnmentionedLife}));
  TRY(database.run("DELETE FROM pool_samples WHERE sampled_at < ?", {now - kSampleLife}));
  return {};
}

Status check_room(Database& database, const std::string& source) {
  const Count most_queues = source.starts_with('@') ? kMostQueuesAUser : kMostQueuesAKey;
  const auto rows = TRY(database.run(
      "SELECT count(*), (SELECT count(*) FROM (SELECT queue FROM queue_workers WHERE source = ?1 "
      "UNION SELECT queue FROM pool_samples WHERE source = ?1)) "
      "FROM queue_workers WHERE source = ?1",
      {source}));
  if (count_column(rows[0][0]) <= kMostWorkersASource && count_column(rows[0][1]) <= most_queues)
    return {};
  return tl::unexpected(Error{fmt::format("{} may have at most {} workers in {} queues", source,
                                          kMostWorkersASource, most_queues),
                              E2BIG});
}

Status count_open(Database& database, QueueSurvey& queues) {
  for (const auto& row :
       TRY(database.run("SELECT queue, source, sum(finished_at ISNULL AND started_at ISNULL), "
                        "min(iif(finished_at ISNULL AND started_at ISNULL, submitted_at, NULL)), "
                        "sum(finished_at ISNULL AND started_at NOTNULL) "
                        "FROM queue_workers GROUP BY source, queue"))) {
    QueueFacts& queue = queues[text_column(row[0])];
    queue.sources.insert(text_column(row[1]));
    queue.waiting += count_column(row[2]);
    if (const auto oldest = real_column(row[3]))
      queue.oldest_submission = std::min(*oldest, queue.oldest_submission.value_or(*oldest));
    queue.running += count_column(row[4]);
  }
  return {};
}

Status count_waits(Database& database, QueueSurvey& queues, double now) {
  ByName<std::vector<double>> waits;
  for (const auto& row :
       TRY(database.run("SELECT queue, max(started_at - submitted_at, 0.0), started_at > ? "
                        "FROM queue_workers WHERE started_at > ?",
                        {now - kHourSeconds, now - kDaySeconds}))) {
    waits[text_column(row[0])].push_back(*real_column(row[1]));
    queues[text_column(row[0])].started_last_hour += count_column(row[2]);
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
                     const char* statement, double since) {
  for (const auto& row : TRY(database.run(statement, {since})))
    (queues[text_column(row[0])].*counts)[text_column(row[1])] = count_column(row[2]);
  return {};
}

Status find_samples(Database& database, QueueSurvey& queues) {
  for (const auto& row : TRY(database.run(
           "SELECT queue, max(sampled_at), sample FROM pool_samples GROUP BY queue"))) {
    QueueFacts& queue = queues[text_column(row[0])];
    queue.sampled_at = *real_column(row[1]);
    queue.sample = Json::parse(text_column(row[2]));
  }
  return {};
}

}  // namespace

Status store_workers(Database& database, const std::string& source,
                     std::span<const QueueWorker> workers, double now) {
  for (const QueueWorker& worker : workers) TRY(store_worker(database, source, worker, now));
  return workers.empty() || source == kLocalSource ? Status() : check_room(database, source);
}

Status write_off_workers(Database& database, double now) {
  TRY(
      database.run("UPDATE queue_workers SET finished_at = ?, status = 'lost' "
                   "WHERE finished_at ISNULL AND source LIKE '@%'",
                   {now}));
  return {};
}

Result<QueueSurvey> survey_queues(Database& database, double now) {
  std::ignore = forget_old_workers(database, now);  // A full disk can still be read.
  QueueSurvey queues;
  TRY(count_open(database, queues));
  TRY(count_waits(database, queues, now));
  TRY(count_by_name(database, queues, &QueueFacts::ended_last_day,
                    "SELECT queue, status, count(*) FROM queue_workers WHERE finished_at > ? "
                    "GROUP BY queue, status",
                    now - kDaySeconds));
  TRY(count_by_name(database, queues, &QueueFacts::started_by_domain,
                    "SELECT queue, domain, count(*) FROM queue_workers WHERE started_at > ? "
                    "GROUP BY queue, domain",
                    now - kEvidenceLife));
  TRY(find_samples(database, queues));
  return queues;
}

}  // namespace tidemark
