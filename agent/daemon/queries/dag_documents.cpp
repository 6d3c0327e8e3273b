// Serves the documents of DAGs' runs.

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "daemon/queries/queries.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

// The text is spliced and never decoded, since it may have 100,000 tasks.
Encoded<DagRunView> complete_document(std::string text, const std::string& name, const Run& run,
                                      bool live) {
  const std::string state = live ? "running" : name_of(*run.outcome);
  if (!text.starts_with("{\"") || !Json::accept(text))
    text = to_json(DagDocument{{.name = name, .state = state, .started_at = *run.started_at}});
  // The runner cannot tell a timeout from a cancel, and writes nothing when it is killed.
  const auto at = std::min(text.find(R"("state":)"), text.size());
  for (const std::string_view unsure : {R"("state":"running")", R"("state":"cancelled")"})
    if (text.compare(at, unsure.size(), unsure) == 0)
      text.replace(at, unsure.size(), R"("state":)" + to_json(state));

  std::string added = to_json(DagRunFields{run.run_id, run.trigger, run.attempt, run.scheduled_at,
                                           live, live ? std::nullopt : std::optional(run)});
  added.back() = ',';
  return {{std::move(text.replace(0, 1, added))}};
}

// Keeps documents as the ledger keeps runs: the last `most`, and of those older than `oldest` only
// the few that are always kept.
void prune_documents(const fs::path& folder, std::size_t most, Seconds oldest,
                     const std::set<std::string>& live) {
  std::multimap<fs::file_time_type, fs::path> ended;
  std::error_code ignored;
  for (const std::string& file : list_folder(folder))
    if (!live.contains(file.substr(0, file.find('.'))))
      ended.emplace(fs::last_write_time(folder / file, ignored), folder / file);
  const auto cutoff = fs::file_time_type::clock::now() - oldest;
  while (ended.size() > most ||
         (std::ssize(ended) > Ledger::kAlwaysKept && ended.begin()->first < cutoff))
    fs::remove(ended.extract(ended.begin()).mapped(), ignored);
}

class DagDocuments final : public Feature {
 public:
  explicit DagDocuments(const Core& core) : core_(core) {
    core.router.on(op::dag_run, std::bind_front(&DagDocuments::read, this));
  }

  void configure(const Config& config) override {
    most_kept_ = config.max_runs_per_job;
    oldest_kept_ = config.retention;
  }

  void run_ended(const RunHeader& header) override {
    if (header.origin != Origin::dag) return;
    std::set<std::string> live;
    for (const LiveRun* run : core_.runs.of(header.key())) live.insert(run->header.run_id);
    core_.store.consult(
        [folder = core_.state.documents(header.job), most = most_kept_, oldest = oldest_kept_,
         live](Watchdog&) {
          prune_documents(folder, most, oldest, live);
          return Status();
        },
        [](const Status&) {});
  }

 private:
  void read(const Caller& /*caller*/, const RunQuery& query,
            const Respond<DagRunView>& respond) const {
    const JobKey dag{query.job_owner(), Origin::dag, query.job};
    const std::optional<std::string> run_id = query.run == "latest" ? std::nullopt : query.run;
    std::optional<Run> live;
    for (const LiveRun* run : core_.runs.of(dag))
      if (run_id.value_or(run->header.run_id) == run->header.run_id)
        live = Run{run->header, {.started_at = run->header.started_at}};
    const auto look_up = [dag, run_id, live,
                          &state = core_.state](Watchdog& watchdog) -> Result<Encoded<DagRunView>> {
      const auto run = live ? live : TRY(watchdog.store().ledger().find_run(dag, run_id));
      if (!run)
        return fail(ErrorKind::not_found, "there is no run '{}' of a DAG '{}'",
                    run_id.value_or("latest"), dag.name);
      return complete_document(read_file(state.document(dag.name, run->run_id)).value_or(""),
                               dag.name, *run, live.has_value());
    };
    core_.store.consult(look_up, respond);
  }

  Core core_;
  std::size_t most_kept_ = 0;
  Seconds oldest_kept_{};
};

}  // namespace

std::unique_ptr<Feature> open_dag_documents(const Core& core) {
  return std::make_unique<DagDocuments>(core);
}

}  // namespace tidemark
