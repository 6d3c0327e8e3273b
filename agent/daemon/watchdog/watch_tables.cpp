#include "daemon/watchdog/watch_tables.h"

#include <algorithm>
#include "base/text.h"
#include "daemon/watchdog/moments.h"
#include "model/json_text.h"

namespace tidemark {

namespace {

JsonText stored(const std::optional<Moment>& time) {
  return time ? JsonText(unix_seconds(*time)) : JsonText();
}
JsonText stored_row(std::initializer_list<JsonText> values) { return JsonText::array(values); }

std::optional<double> stored_number(const Json& json) {
  return json.is_number() ? std::optional(json.get<double>()) : std::nullopt;
}
std::optional<Moment> stored_moment(const Json& json) {
  return json.is_number() ? std::optional(from_unix_time(json)) : std::nullopt;
}

// The order within each array is part of the stored format.
JsonText size_to_store(const RunSize& run) {
  return stored_row({run.seconds, run.cpu_seconds, run.memory_bytes});
}

RunSize stored_size(const Json& json) {
  return {stored_number(json[0]), stored_number(json[1]), stored_number(json[2])};
}

JsonText state_to_store(const WatchState& state) {
  const auto run_to_store = [](const OpenRun& run) {
    return stored_row({run.id, stored(run.started_at), run.note, run.written_off});
  };
  const auto symptom_to_store = [](const Symptom& found) {
    return stored_row({static_cast<int>(found.cause), found.value, found.limit, found.run_id,
                       stored(found.since), found.alerted});
  };
  std::vector<JsonText> running;
  // Our own live trees make themselves known again.
  for (const OpenRun& run : state.running)
    if (!run.seen) running.push_back(run_to_store(run));
  return stored_row(
      {stored(state.awaited), stored(state.latest_start), stored(state.latest_judged),
       state.failures_in_a_row, JsonText::array(running),
       JsonText::array(state.open, symptom_to_store),
       JsonText::array(state.mended, [](Condition mended) { return static_cast<int>(mended); }),
       state.recovery_is_due, stored(state.silenced_until),
       state.regression ? size_to_store(*state.regression) : JsonText()});
}

WatchState stored_state(const Json& json) {
  WatchState state{.awaited = stored_moment(json[0]),
                   .latest_start = from_unix_time(json[1]),
                   .latest_judged = from_unix_time(json[2]),
                   .failures_in_a_row = json[3],
                   .mended = json[6],
                   .recovery_is_due = json[7],
                   .silenced_until = stored_moment(json[8])};
  if (json.size() > 9 && !json[9].is_null()) state.regression = stored_size(json[9]);
  for (const Json& run : json[4])
    state.running.push_back({run[0], from_unix_time(run[1]), false, run[2], run[3]});
  for (const Json& found : json[5])
    state.open.push_back(
        {found[0], found[1], found[2], found[3], from_unix_time(found[4]), found[5]});
  return state;
}

// Format 1 kept the run that opened a regression as the last of the baseline.
void take_regression_out_of_baseline(WatchState& state) {
  if (state.successes.empty() || std::ranges::none_of(state.open, &Symptom::is_from_baseline))
    return;
  if (!state.regression) state.regression = state.successes.back();
  if (size_to_store(*state.regression).text() == size_to_store(state.successes.back()).text())
    state.successes.pop_back();
}

std::string declaration_to_store(const std::optional<Declaration>& declared) {
  if (!declared) return "null";
  return dump(Json::array(
      {declared->schedule, declared->zone, declared->options, declared->tags, declared->details}));
}

std::optional<Declaration> stored_declaration(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Declaration{json[0], json[1], json[2], json[3], json[4]};
}

Json json_in(const Database::Value& value) { return Json::parse(std::get<std::string>(value)); }

Json alert_in(const Database::Row& row) {
  const JobKey job = key_in(row);
  const auto text = [&](std::size_t column) -> const std::string& {
    return std::get<std::string>(row[column]);
  };
  return {{"id", text(3)},
          {"job", job.name},
          {"owner", job.owner},
          {"origin", name_of(job.origin)},
          {"at", iso_time(from_unix_time(std::get<double>(row[4])))},
          {"alert", text(5)},
          {"detail", text(6)},
          {"recovered_from", split(text(7))},
          {"run", json_in(row[8])}};
}

}  // namespace

Result<std::map<JobKey, WatchedJob>> load_watches(Database& database) {
  std::map<JobKey, WatchedJob> jobs;
  for (const auto& row : TRY(database.run("SELECT * FROM watches")))
    jobs[key_in(row)] = {.declaration = stored_declaration(json_in(row[3])),
                         .timing = std::get<std::string>(row[4]),
                         .state = stored_state(json_in(row[5]))};
  for (const auto& row : TRY(database.run("SELECT * FROM baselines"))) {
    auto& successes = jobs[key_in(row)].state.successes;
    for (const Json& run : json_in(row[3])) successes.push_back(stored_size(run));
    take_regression_out_of_baseline(jobs[key_in(row)].state);
  }
  return jobs;
}

Status save_watch(Database& database, const JobKey& key, const WatchedJob& job) {
  TRY(
      database.run("INSERT INTO watches VALUES (?, ?, ?, ?4, ?5, ?6) "
                   "ON CONFLICT DO UPDATE SET declaration = ?4, timing = ?5, state = ?6",
                   key_parameters(key, {declaration_to_store(job.declaration), job.timing,
                                        state_to_store(job.state).text()})));
  return {};
}

Status save_baseline(Database& database, const JobKey& key, const WatchedJob& job) {
  const JsonText successes = JsonText::array(job.state.successes, size_to_store);
  TRY(database.run(
      "INSERT INTO baselines VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET successes = ?4",
      key_parameters(key, {successes.text()})));
  return {};
}

Status delete_watch(Database& database, const JobKey& key) {
  for (const char* statement : {"DELETE FROM watches WHERE (owner, origin, name) = (?, ?, ?)",
                                "DELETE FROM baselines WHERE (owner, origin, name) = (?, ?, ?)",
                                "DELETE FROM alerts WHERE (owner, origin, name) = (?, ?, ?)"})
    TRY(database.run(statement, key_parameters(key)));
  return {};
}

Status save_alert(Database& database, const StoredAlert& alert) {
  const AlertText& text = alert.text;
  TRY(database.run(
      "REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      key_parameters(alert.job, {alert.id, unix_seconds(alert.at), text.alert, text.detail,
                                 join(text.recovered_from), dump(alert.run)})));
  if (alert.run.is_null()) return {};
  TRY(database.run(
      "DELETE FROM alerts WHERE (owner, name) = (?1, ?3) AND id <= (SELECT id FROM alerts "
      "WHERE (owner, name) = (?1, ?3) ORDER BY id DESC LIMIT 1 OFFSET 100)",
      key_parameters(alert.job)));
  return {};
}

Status prune_alerts(Database& database, Moment before) {
  TRY(database.run("DELETE FROM alerts WHERE at < ?", {unix_seconds(before)}));
  return {};
}

Result<Json> load_alerts(Database& database, const AlertFilter& filter) {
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
  const auto rows = TRY(database.run(statement, parameters));
  Json alerts = Json::array();
  for (const auto& row : rows) alerts.push_back(alert_in(row));
  return alerts;
}

}  // namespace tidemark
