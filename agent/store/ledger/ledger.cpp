#include "store/ledger/ledger.h"

#include <algorithm>
#include <numeric>

namespace tidemark {
namespace {

using std::int64_t;

// A job's runs from the newest back, or from that of the id ?4. Both are found through an index.
#define RUNS_BACKWARDS                                                                   \
  " FROM jobs JOIN runs ON job = id WHERE (owner, origin, name) = (?1, ?2, ?3) AND "     \
  "number <= iif(?4 IS NULL, 1 << 62, (SELECT number FROM runs WHERE job = jobs.id AND " \
  "run_id = ?4)) "

// An object of the lists that a summary leaves out, but for the series.
std::string lists_of(const Resources& used) {
  JsonWriter writer;
  writer.open('{');
  for_each_field(used, [&]<typename Field>(std::string_view name, const Field& field) {
    if (JsonDetail<Field> && name != "series") writer.write_field(name, field);
  });
  writer.close('}');
  return writer.finish();
}

Database::Value id_or_null(const std::optional<std::string>& run_id) {
  return run_id ? *run_id : Database::Value();
}

// A bridge may report a run long after those that followed it. A last run that lies in the future
// tells only that the clocks were wrong.
bool is_reported_late(Origin origin, const RunFigures& run, const RunFigures& last) {
  constexpr double kMostAhead = 60;
  return origin == Origin::bridge && run.duration >= 0 &&
         run.started_at + run.duration < last.started_at &&
         last.started_at <= unix_time(wall_clock()) + kMostAhead;
}

// Moves up the runs that started after that time, and gives the number that they leave free.
Result<int64_t> free_number_at(Database& database, int64_t job, double time, int64_t next) {
  const auto rows =
      TRY(database.run("SELECT coalesce(min(number), ?) FROM runs WHERE job = ? AND started_at > ?",
                       {next, job, time}));
  const auto number = rows.at(0).integer(0);
  // In two steps, since numbers must be unique after each row.
  TRY(database.run("UPDATE runs SET number = -number WHERE job = ? AND number >= ?",
                   {job, number}));
  TRY(database.run("UPDATE runs SET number = 1 - number WHERE job = ? AND number < 0", {job}));
  return number;
}

}  // namespace

Database::Row key_parameters(const JobKey& job, const Database::Row& more) {
  Database::Row row{int64_t{job.owner}, name_of(job.origin), job.name};
  row.insert(row.end(), more.begin(), more.end());
  return row;
}

JobKey key_in(const Database::Row& row) {
  return {static_cast<uid_t>(row.integer(0)), enum_named<Origin>(row.text(1)).value_or(Origin::cli),
          row.text(2)};
}

RunFigures RunFigures::of(const Run& run, Origin origin) {
  const auto seconds = [](std::optional<Seconds> time) { return time ? time->count() : -1; };
  const auto bytes = [](std::optional<Bytes> size) {
    return size ? static_cast<double>(*size) : -1;
  };
  RunFigures figures{run.run_id, static_cast<std::size_t>(*run.outcome), unix_time(*run.started_at),
                     seconds(run.duration)};
  if (!run.resources) return figures;
  const Resources& used = *run.resources;
  figures.cpu_user = seconds(used.cpu_user_seconds);
  figures.cpu_system = seconds(used.cpu_system_seconds);
  figures.max_rss = bytes(used.max_rss_bytes);
  figures.max_memory = bytes(used.max_memory_bytes);
  figures.measured =
      std::min({figures.cpu_user, figures.cpu_system, figures.max_rss, figures.max_memory}) >= 0;
  if (origin == Origin::bridge)
    figures.reported = {seconds(used.cpu_total_seconds), figures.max_memory};
  return figures;
}

void JobTotals::add(const RunFigures& run, bool is_late) {
  ++runs.at(run.outcome);
  if (!is_late) last = run;
  const auto [cpu, memory] = run.reported;
  if (cpu >= 0) reported.cpu = std::max(reported.cpu, 0.0) + cpu;
  reported.memory = std::max(reported.memory, memory);
  if (cpu >= 0 && !is_late) last_reported.cpu = cpu;
  if (memory >= 0 && !is_late) last_reported.memory = memory;
  if (run.duration < 0) return;
  ++durations.at(std::ranges::lower_bound(kDurationBounds, run.duration) - kDurationBounds.begin());
  duration_sum += run.duration;
  if (run.outcome == 0)
    last_success_at = std::max(is_late ? last_success_at : 0, run.started_at + run.duration);
  if (!run.measured) return;
  cpu_user += run.cpu_user;
  cpu_system += run.cpu_system;
  peak_rss = std::max(peak_rss, run.max_rss);
  peak_memory = std::max(peak_memory, run.max_memory);
  last_measured = run;
}

StoredRun StoredRun::of(JobKey job, Run run, KeptOutput output) {
  RunParts parts{{{to_json(run, JsonStyle::summary)}}};
  if (auto& used = run.resources) {
    parts.series.text = to_json(std::exchange(used->series, {}));
    parts.lists.text = lists_of(*used);
    used->top_processes = std::vector<ProcessRecord>();
  }
  return {std::move(job), std::move(run), std::move(parts), std::move(output)};
}

Result<Ledger> Ledger::open(const std::string& path) {
  Ledger ledger(TRY(LedgerFile::open(path)));
  for (const auto& row :
       TRY(ledger.database().run("SELECT owner, origin, name, history FROM jobs")))
    ledger.jobs_[key_in(row)] = TRY(row.json<JobHistory>(3));
  return ledger;
}

Status Ledger::rebuild() {
  TRY(file_.rebuild("the ledger is corrupt"));
  return file_.transact([this]() -> Status {
    for (const auto& [job, history] : jobs_) TRY(save_job(job, history));
    return {};
  });
}

bool Ledger::has_room_for(const JobKey& job, const Retention& retention) const {
  if (job.owner == retention.exempt || jobs_.contains(job)) return true;
  std::size_t owned = 0;
  for (auto other = jobs_.lower_bound({job.owner, job.origin});
       other != jobs_.end() && other->first.owner == job.owner && other->first.origin == job.origin;
       ++other)
    ++owned;
  return owned < retention.jobs_a_user;
}

Result<int64_t> Ledger::save_job(const JobKey& job, const JobHistory& history) {
  const auto rows =
      TRY(database().run("INSERT INTO jobs (owner, origin, name, history) VALUES (?, ?, ?, ?) "
                         "ON CONFLICT DO UPDATE SET history = excluded.history RETURNING id",
                         key_parameters(job, {to_json(history)})));
  return rows.at(0).integer(0);
}

Result<bool> Ledger::has_run(const JobKey& job, const std::string& run_id) {
  // A run that was pruned at once is still the job's last.
  const auto known = jobs_.find(job);
  if (known != jobs_.end() && known->second.totals.last.run_id == run_id) return true;
  const auto twins = TRY(database().run(
      "SELECT 1 FROM runs JOIN jobs ON id = job WHERE (owner, origin, name, run_id) = (?, ?, ?, ?)",
      key_parameters(job, {run_id})));
  return !twins.empty();
}

Status Ledger::prune_older_than(double unix_time) {
  return database().execute(
      "DELETE FROM runs WHERE started_at < ? AND number <= (SELECT max(number) - ? FROM runs AS "
      "newest WHERE newest.job = runs.job)",
      {unix_time, kAlwaysKept});
}

Status Ledger::forget(const JobKey& job, const std::function<Status()>& also) {
  const auto erase = [&]() -> Status {
    const Database::Row key = key_parameters(job);
    TRY(
        database().run("DELETE FROM runs WHERE job = (SELECT id FROM jobs WHERE (owner, origin, "
                       "name) = (?, ?, ?))",
                       key));
    TRY(database().run("DELETE FROM jobs WHERE (owner, origin, name) = (?, ?, ?)", key));
    return also();
  };
  TRY(file_.transact(erase));
  jobs_.erase(job);
  return {};
}

Status Ledger::insert(const StoredRun& run, JobHistory& history, const Retention& retention) {
  if (TRY(has_run(run.job, run.run.run_id))) return {};
  const RunFigures figures = RunFigures::of(run.run, run.job.origin);
  const bool is_late = is_reported_late(run.job.origin, figures, history.totals.last);
  history.totals.add(figures, is_late);
  const int64_t job = TRY(save_job(run.job, history));
  const auto number =
      static_cast<int64_t>(std::reduce(history.totals.runs.begin(), history.totals.runs.end()));
  const int64_t place =
      is_late ? TRY(free_number_at(database(), job, figures.started_at, number)) : number;
  const auto& [summary, series, lists] = run.parts;
  const auto bytes = static_cast<int64_t>(summary.text.size() + series.text.size() +
                                          lists.text.size() + run.output.packed().size());
  TRY(database().run(
      "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, iif(?9 = '', 'null', CAST(?9 AS BLOB)))",
      {job, place, figures.run_id, figures.started_at, bytes, summary.text, series.text, lists.text,
       std::string(run.output.packed())}));
  TRY(database().run("DELETE FROM runs WHERE job = ? AND number <= ?",
                     {job, number - static_cast<int64_t>(retention.runs_a_job)}));
  if (run.job.owner != retention.exempt) TRY(prune_user(run.job.owner, retention.bytes_a_user));
  return {};
}

// Prunes the user's largest job, so that one noisy job does not cost the others their history.
Status Ledger::prune_user(uid_t owner, Bytes most) {
  while (true) {
    const auto rows = TRY(database().run(
        "SELECT sum(bytes), id, max(bytes) FROM jobs WHERE owner = ?", {int64_t{owner}}));
    if (std::cmp_less_equal(rows[0].integer(0), most)) return {};
    TRY(
        database().execute("DELETE FROM runs WHERE job = ?1 AND number = (SELECT min(number) FROM "
                           "runs WHERE job = ?1)",
                           {rows[0][1]}));
  }
}

Status Ledger::store(const std::vector<StoredRun>& runs, const std::map<JobKey, JobState>& states,
                     const Retention& retention, const std::function<Status()>& also) {
  std::map<JobKey, JobHistory> changed;
  const auto history_of = [&](const JobKey& job) -> JobHistory& {
    const auto known = jobs_.find(job);
    return changed.try_emplace(job, known != jobs_.end() ? known->second : JobHistory())
        .first->second;
  };

  const auto write = [&]() -> Status {
    for (const auto& [job, state] : states) {
      history_of(job).state = state;
      TRY(save_job(job, history_of(job)));
    }
    for (const StoredRun& run : runs) TRY(insert(run, history_of(run.job), retention));
    return also ? also() : Status();
  };
  TRY(file_.transact(write));
  for (auto& [job, history] : changed) jobs_[job] = std::move(history);
  return {};
}

Result<std::vector<ListedRun>> Ledger::list_runs(const JobKey& job, std::size_t limit,
                                                 bool with_series) {
  auto rows = TRY(database().run(
      "SELECT started_at, summary, iif(?5, series, json_extract(summary, '$.outcome', "
      "'$.duration', '$.resources.cpu_total_seconds', '$.resources.max_memory_bytes', "
      "'$.resources.max_rss_bytes'))" RUNS_BACKWARDS "ORDER BY number DESC LIMIT ?6",
      key_parameters(job, {{}, int64_t{with_series ? 1 : 0}, static_cast<int64_t>(limit)})));
  std::ranges::reverse(rows);
  std::ranges::stable_sort(rows, {}, [](const Database::Row& row) { return row.time(0); });
  std::vector<ListedRun> runs;
  for (Database::Row& row : rows) {
    ListedRun& run = runs.emplace_back(ListedRun{{{row.take_text(1)}}});
    if (with_series)
      run.series.text = row.take_text(2);
    else
      run.brief = row.json<RunBrief>(2).value_or(RunBrief());
  }
  return runs;
}

Result<std::optional<Run>> Ledger::find_run(const JobKey& job,
                                            const std::optional<std::string>& run_id) {
  const auto rows = TRY(database().run(
      "SELECT iif(lists = 'null', summary, json_patch(summary, json_object('resources', "
      "json_set(lists, '$.series', json(series)))))" RUNS_BACKWARDS "ORDER BY number DESC LIMIT 1",
      key_parameters(job, {id_or_null(run_id)})));
  if (rows.empty()) return std::nullopt;
  return TRY(rows[0].json<Run>(0));
}

Result<std::optional<OutputOfRun>> Ledger::output(const JobKey& job,
                                                  const std::optional<std::string>& run_id) {
  auto rows = TRY(database().run("SELECT run_id, output" RUNS_BACKWARDS
                                 "AND (?4 NOT NULL OR typeof(output) = 'blob' OR output != 'null') "
                                 "ORDER BY number DESC LIMIT 1",
                                 key_parameters(job, {id_or_null(run_id)})));
  const KeptOutput output = rows.empty() ? KeptOutput() : KeptOutput::unpack(rows[0].take_text(1));
  if (!output) return std::nullopt;
  return OutputOfRun{rows[0].take_text(0), output};
}

#undef RUNS_BACKWARDS

Result<bool> Ledger::note_boot(const std::string& boot_id) {
  if (!TRY(database().run("SELECT 1 FROM boot WHERE id = ?", {boot_id})).empty()) return false;
  TRY(database().run("REPLACE INTO boot (rowid, id) VALUES (1, ?)", {boot_id}));
  return true;
}

}  // namespace tidemark
