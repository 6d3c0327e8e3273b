#include "store/ledger/ledger.h"

#include <algorithm>
#include <numeric>

#include "model/json_field.h"
#include "store/ledger/run_texts.h"

namespace tidemark {

// These names are part of the stored format. A ledger may lack the reported figures.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReportedUse, cpu, memory)
// NOLINTBEGIN(misc-const-correctness): in the library's macro.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunFigures, run_id, outcome, started_at, duration,
                                                measured, cpu_user, cpu_system, max_rss, max_memory,
                                                reported)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobTotals, runs, durations, duration_sum, cpu_user,
                                                cpu_system, peak_rss, peak_memory, last_success_at,
                                                last, last_measured, reported, last_reported)
// NOLINTEND(misc-const-correctness)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobState, paused, retry_at, retry_attempt)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobHistory, totals, state)

namespace {

using std::int64_t;

const std::string& text(const Database::Value& value) { return std::get<std::string>(value); }

Json cut(Json& object, const char* key) {
  Json value = std::move(object[key]);
  object.erase(key);
  return value;
}

// Negative if it is not a figure that a run could have.
double figure(const Json& object, const char* key) {
  const Json value = object.value(key, Json());
  return value.is_number() && value.get<double>() < 1e18 ? value.get<double>() : -1;
}

// Its place in kOutcomeNames, or past them.
std::size_t outcome_of(const Json& record) {
  const auto is_it = [&](const char* name) { return json_field(record, "outcome") == name; };
  return std::ranges::find_if(kOutcomeNames, is_it) - kOutcomeNames.begin();
}

// A bridge may report a run long after those that followed it. A last run that lies in the future
// tells only that the clocks were wrong.
bool is_reported_late(const StoredRun& run, const RunFigures& last) {
  constexpr double kMostAhead = 60;
  return run.job.origin == Origin::bridge && run.figures.duration >= 0 &&
         run.figures.started_at + run.figures.duration < last.started_at &&
         last.started_at <= unix_time(std::chrono::system_clock::now()) + kMostAhead;
}

// Moves up the runs that started after that time, and gives the number that they leave free.
Result<int64_t> free_number_at(Database& database, int64_t job, double time, int64_t next) {
  const auto rows =
      TRY(database.run("SELECT coalesce(min(number), ?) FROM runs WHERE job = ? AND started_at > ?",
                       {next, job, time}));
  const auto number = std::get<int64_t>(rows.at(0).at(0));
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
  const auto* origin = std::ranges::find(kOriginNames, text(row[1]));
  return {static_cast<uid_t>(std::get<int64_t>(row[0])),
          static_cast<Origin>(origin - kOriginNames.begin()), text(row[2])};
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

bool is_run_record(const Json& record) {
  const Json& started_at = json_field(record, "started_at");
  return outcome_of(record) < kOutcomeNames.size() && started_at.is_string() &&
         parse_iso_8601(started_at);
}

Result<StoredRun> StoredRun::from(JobKey job, Json record, KeptOutput output) {
  if (!is_run_record(record) || !record["run_id"].is_string())
    return fail("that is not a run record");

  StoredRun run{
      .job = std::move(job), .series = "null", .lists = "null", .output = std::move(output)};
  RunFigures& figures = run.figures;
  figures = {record["run_id"], outcome_of(record), unix_time(*parse_iso_8601(record["started_at"])),
             figure(record, "duration")};
  if (Json& used = record["resources"]; used.is_object()) {
    figures.cpu_user = figure(used, "cpu_user_seconds");
    figures.cpu_system = figure(used, "cpu_system_seconds");
    figures.max_rss = figure(used, "max_rss_bytes");
    figures.max_memory = figure(used, "max_memory_bytes");
    figures.measured =
        std::min({figures.cpu_user, figures.cpu_system, figures.max_rss, figures.max_memory}) >= 0;
    if (run.job.origin == Origin::bridge)
      figures.reported = {figure(used, "cpu_total_seconds"), figures.max_memory};
    run.series = dump(cut(used, "series"));
    run.lists =
        dump({{"programs", cut(used, "programs")}, {"top_processes", cut(used, "top_processes")}});
  }
  run.summary = dump(record);
  return run;
}

Result<Ledger> Ledger::open(const std::string& path) {
  Ledger ledger(TRY(LedgerFile::open(path)));
  TRY(ledger.load());
  return ledger;
}

Status Ledger::rebuild() {
  TRY(file_.rebuild("the ledger is corrupt"));
  return file_.transact([this]() -> Status {
    for (const auto& [job, history] : jobs_) TRY(save_job(job, history));
    return {};
  });
}

Status Ledger::load() {
  for (const auto& row : TRY(database().run("SELECT owner, origin, name, history FROM jobs")))
    jobs_[key_in(row)] = nlohmann::json::parse(text(row[3])).get<JobHistory>();
  return {};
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
                         key_parameters(job, {nlohmann::json(history).dump()})));
  return std::get<int64_t>(rows.at(0).at(0));
}

Result<bool> Ledger::has_run(const JobKey& job, const std::string& run_id) {
  // One that was pruned at once is still the job's last.
  const auto known = jobs_.find(job);
  if (known != jobs_.end() && known->second.totals.last.run_id == run_id) return true;
  const auto twins = TRY(database().run(
      "SELECT 1 FROM runs JOIN jobs ON id = job WHERE (owner, origin, name, run_id) = (?, ?, ?, ?)",
      key_parameters(job, {run_id})));
  return !twins.empty();
}

Status Ledger::prune_older_than(double unix_time) {
  TRY(database().run(
      "DELETE FROM runs WHERE started_at < ? AND number <= (SELECT max(number) - ? FROM runs AS "
      "newest WHERE newest.job = runs.job)",
      {unix_time, kAlwaysKept}));
  return {};
}

Status Ledger::forget(const JobKey& job, const std::function<Status()>& also) {
  const auto erase = [&]() -> Status {
    TRY(
        database().run("DELETE FROM runs WHERE job = (SELECT id FROM jobs WHERE (owner, origin, "
                       "name) = (?, ?, ?))",
                       key_parameters(job)));
    TRY(database().run("DELETE FROM jobs WHERE (owner, origin, name) = (?, ?, ?)",
                       key_parameters(job)));
    return also();
  };
  TRY(file_.transact(erase));
  jobs_.erase(job);
  return {};
}

Result<bool> Ledger::insert(const StoredRun& run, JobHistory& history, const Retention& retention) {
  if (TRY(has_run(run.job, run.figures.run_id))) return false;
  const bool is_late = is_reported_late(run, history.totals.last);
  history.totals.add(run.figures, is_late);
  const int64_t job = TRY(save_job(run.job, history));
  const auto number =
      static_cast<int64_t>(std::reduce(history.totals.runs.begin(), history.totals.runs.end()));
  const int64_t place =
      is_late ? TRY(free_number_at(database(), job, run.figures.started_at, number)) : number;
  const auto bytes = static_cast<int64_t>(run.summary.size() + run.series.size() +
                                          run.lists.size() + run.output.packed().size());
  TRY(database().run(
      "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, iif(?9 = '', 'null', CAST(?9 AS BLOB)))",
      {job, place, run.figures.run_id, run.figures.started_at, bytes, run.summary, run.series,
       run.lists, std::string(run.output.packed())}));
  TRY(database().run("DELETE FROM runs WHERE job = ? AND number <= ?",
                     {job, number - static_cast<int64_t>(retention.runs_a_job)}));
  if (run.job.owner != retention.exempt) TRY(prune_user(run.job.owner, retention.bytes_a_user));
  return true;
}

// From the user's largest job, so that one noisy job does not cost the others their history.
Status Ledger::prune_user(uid_t owner, Bytes most) {
  while (true) {
    const auto rows = TRY(database().run(
        "SELECT sum(bytes), id, max(bytes) FROM jobs WHERE owner = ?", {int64_t{owner}}));
    if (std::cmp_less_equal(std::get<int64_t>(rows[0][0]), most)) return {};
    TRY(
        database().run("DELETE FROM runs WHERE job = ?1 AND number = (SELECT min(number) FROM runs "
                       "WHERE job = ?1)",
                       {rows[0][1]}));
  }
}

Result<std::vector<bool>> Ledger::store(const std::vector<StoredRun>& runs,
                                        const std::map<JobKey, JobState>& states,
                                        const Retention& retention,
                                        const std::function<Status()>& also) {
  std::map<JobKey, JobHistory> changed;
  const auto history_of = [&](const JobKey& job) -> JobHistory& {
    const auto known = jobs_.find(job);
    return changed.try_emplace(job, known != jobs_.end() ? known->second : JobHistory())
        .first->second;
  };
  std::vector<bool> fresh;
  const auto write = [&]() -> Status {
    for (const auto& [job, state] : states) {
      history_of(job).state = state;
      TRY(save_job(job, history_of(job)));
    }
    for (const StoredRun& run : runs)
      fresh.push_back(TRY(insert(run, history_of(run.job), retention)));
    return also ? also() : Status();
  };
  TRY(file_.transact(write));
  for (auto& [job, history] : changed) jobs_[job] = std::move(history);
  return fresh;
}

Result<Json> Ledger::runs(const JobKey& job, Parts parts, std::size_t limit,
                          const std::optional<std::string>& run_id) {
  Json runs = Json::array();
  for (const RunText& run : TRY(load_run_texts(database(), job, parts, limit, run_id))) {
    runs.push_back(Json::parse(run.summary));
    Json& used = runs.back()["resources"];
    if (used.is_object() && parts != Parts::summary) used["series"] = Json::parse(run.series);
    if (used.is_object() && parts == Parts::whole) used.update(Json::parse(run.lists));
  }
  return runs;
}

Result<bool> Ledger::note_boot(const std::string& boot_id) {
  if (!TRY(database().run("SELECT 1 FROM boot WHERE id = ?", {boot_id})).empty()) return false;
  TRY(database().run("REPLACE INTO boot (rowid, id) VALUES (1, ?)", {boot_id}));
  return true;
}

}  // namespace tidemark
