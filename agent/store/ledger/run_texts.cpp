#include "store/ledger/run_texts.h"

#include <algorithm>

// A job's runs from the newest back, or from that of the id ?4. Both are found through an index.
#define RUNS_BACKWARDS                                                                   \
  " FROM jobs JOIN runs ON job = id WHERE (owner, origin, name) = (?1, ?2, ?3) AND "     \
  "number <= iif(?4 IS NULL, 1 << 62, (SELECT number FROM runs WHERE job = jobs.id AND " \
  "run_id = ?4)) "

namespace tidemark {
namespace {

Database::Value id_or_null(const std::optional<std::string>& run_id) {
  return run_id ? *run_id : Database::Value();
}

std::string take_text(Database::Value& value) { return std::move(std::get<std::string>(value)); }

}  // namespace

Result<std::vector<RunText>> load_run_texts(Database& database, const JobKey& job,
                                            Ledger::Parts parts, std::size_t limit,
                                            const std::optional<std::string>& run_id) {
  auto rows = TRY(database.run(
      "SELECT summary, iif(?5 > 0, series, ''), iif(?5 > 1, lists, ''), iif(?5 > 0, '', "
      "json_extract(summary, '$.outcome', '$.duration', '$.resources.cpu_total_seconds', "
      "'$.resources.max_memory_bytes', '$.resources.max_rss_bytes')), started_at" RUNS_BACKWARDS
      "ORDER BY number DESC LIMIT ?6",
      key_parameters(job, {id_or_null(run_id), static_cast<std::int64_t>(parts),
                           static_cast<std::int64_t>(run_id ? 1 : limit)})));
  std::ranges::reverse(rows);
  std::ranges::stable_sort(rows, {},
                           [](const Database::Row& row) { return std::get<double>(row[4]); });
  std::vector<RunText> runs;
  runs.reserve(rows.size());
  for (Database::Row& row : rows)
    runs.push_back({take_text(row[0]), take_text(row[1]), take_text(row[2]), take_text(row[3])});
  return runs;
}

Result<std::optional<OutputOfRun>> Ledger::output(const JobKey& job,
                                                  const std::optional<std::string>& run_id) {
  auto rows = TRY(database().run("SELECT run_id, output" RUNS_BACKWARDS
                                 "AND (?4 NOT NULL OR typeof(output) = 'blob' OR output != 'null') "
                                 "ORDER BY number DESC LIMIT 1",
                                 key_parameters(job, {id_or_null(run_id)})));
  const KeptOutput output = rows.empty() ? KeptOutput() : KeptOutput::unpack(take_text(rows[0][1]));
  if (!output) return std::nullopt;
  return OutputOfRun{take_text(rows[0][0]), output};
}

}  // namespace tidemark

#undef RUNS_BACKWARDS
