#include "daemon/watchdog/watched_job.h"

#include <algorithm>

#include "store/ledger/ledger.h"

namespace tidemark {

// The order of the fields in each row, and of the causes, is part of the stored format.
JSON_ENUM(Symptom::Cause, overdue, failures, expect, still_running, max_duration, usual_duration,
          min_duration, cpu_budget, usual_cpu, memory_budget, usual_memory)
JSON_ROW(Symptom, cause, value, limit, run_id, since, alerted)
JSON_ROW(OpenRun, id, started_at, note, written_off)
JSON_ROW(RunSize, seconds, cpu_seconds, memory_bytes)
JSON_ROW(WatchState, awaited, latest_start, latest_judged, failures_in_a_row, running, open, mended,
         recovery_is_due, silenced_until, regression)

namespace {

// Format 1 kept the run that opened a regression as the last of the baseline.
void take_regression_out_of_baseline(WatchState& state) {
  if (state.successes.empty() || std::ranges::none_of(state.open, &Symptom::is_from_baseline))
    return;
  if (!state.regression) state.regression = state.successes.back();
  if (to_json(*state.regression) == to_json(state.successes.back())) state.successes.pop_back();
}

Alert alert_in(const Database::Row& row) {
  const JobKey job = key_in(row);
  const auto recovered = split(row.text(7));
  return {{job.name, job.owner, job.origin},
          row.text(3),
          *row.time(4),
          row.text(5),
          row.text(6),
          {recovered.begin(), recovered.end()},
          row.json<std::optional<AlertRun>>(8).value_or(std::nullopt)};
}

}  // namespace

Result<std::map<JobKey, WatchedJob>> load_watches(Database& database) {
  std::map<JobKey, WatchedJob> jobs;
  for (const auto& row : TRY(database.run("SELECT * FROM watches")))
    jobs[key_in(row)] = {.declaration = TRY(row.json<std::optional<Declaration>>(3)),
                         .timing = row.text(4),
                         .state = TRY(row.json<WatchState>(5))};
  for (const auto& row : TRY(database.run("SELECT * FROM baselines"))) {
    WatchState& state = jobs[key_in(row)].state;
    state.successes = TRY(row.json<std::vector<RunSize>>(3));
    take_regression_out_of_baseline(state);
  }
  return jobs;
}

Status save_watch(Database& database, const JobKey& key, const WatchedJob& job) {
  WatchState state = job.state;
  // The runs that we measure ourselves are not saved, since they join the next daemon again.
  std::erase_if(state.running, std::mem_fn(&OpenRun::seen));
  return database.execute(
      "INSERT INTO watches VALUES (?, ?, ?, ?4, ?5, ?6) "
      "ON CONFLICT DO UPDATE SET declaration = ?4, timing = ?5, state = ?6",
      key_parameters(key, {to_json(job.declaration), job.timing, to_json(state)}));
}

Status save_baseline(Database& database, const JobKey& key, const WatchedJob& job) {
  return database.execute(
      "INSERT INTO baselines VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET successes = ?4",
      key_parameters(key, {to_json(job.state.successes)}));
}

Status delete_watch(Database& database, const JobKey& key) {
  for (const char* statement : {"DELETE FROM watches WHERE (owner, origin, name) = (?, ?, ?)",
                                "DELETE FROM baselines WHERE (owner, origin, name) = (?, ?, ?)",
                                "DELETE FROM alerts WHERE (owner, origin, name) = (?, ?, ?)"})
    TRY(database.run(statement, key_parameters(key)));
  return {};
}

Status save_alert(Database& database, const Alert& alert) {
  const JobKey job{alert.owner, alert.origin, alert.job};
  TRY(database.run("REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   key_parameters(job, {alert.id, unix_time(alert.at), alert.alert, alert.detail,
                                        join(alert.recovered_from), to_json(alert.run)})));
  if (!alert.run) return {};
  return database.execute(
      "DELETE FROM alerts WHERE (owner, name) = (?1, ?3) AND id <= (SELECT id FROM alerts "
      "WHERE (owner, name) = (?1, ?3) ORDER BY id DESC LIMIT 1 OFFSET 100)",
      key_parameters(job));
}

Status prune_alerts(Database& database, Moment before) {
  return database.execute("DELETE FROM alerts WHERE at < ?", {unix_time(before)});
}

Result<std::vector<Alert>> load_alerts(Database& database, const AlertQuery& filter) {
  Database::Row parameters{{}, {}, static_cast<std::int64_t>(filter.limit)};
  if (filter.owner) parameters[0] = std::int64_t{*filter.owner};
  if (filter.job) parameters[1] = *filter.job;
  const char* statement = "SELECT * FROM alerts ORDER BY id DESC LIMIT ?3";
  if (filter.owner)
    statement =
        "SELECT * FROM alerts WHERE id IN (SELECT id FROM alerts WHERE owner = ?1 "
        "ORDER BY id DESC LIMIT ?3) ORDER BY id DESC";
  // The index starts with the owner, so this steps from one owner to the next.
  if (filter.job)
    statement =
        "WITH RECURSIVE owners(uid) AS (SELECT min(owner) FROM alerts UNION ALL SELECT (SELECT "
        "min(owner) FROM alerts WHERE owner > uid) FROM owners WHERE uid NOT NULL) "
        "SELECT * FROM alerts WHERE owner IN (SELECT uid FROM owners WHERE uid = ifnull(?1, uid)) "
        "AND name = ?2 ORDER BY id DESC LIMIT ?3";
  std::vector<Alert> alerts;
  for (const auto& row : TRY(database.run(statement, parameters))) alerts.push_back(alert_in(row));
  return alerts;
}

}  // namespace tidemark
