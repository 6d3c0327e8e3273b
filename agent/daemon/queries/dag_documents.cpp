#include "daemon/queries/dag_documents.h"

#include <algorithm>
#include <filesystem>

#include "config/text/job_name.h"
#include "daemon/jobs/runs.h"
#include "daemon/jobs/state_folder.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

// `run` is a record, or only the fields of a header while it is `live`.
// The text is spliced and never parsed into Json, whose cost grows with the square of the tasks.
std::string complete_document(std::string text, const std::string& name, const Json& run,
                              bool live) {
  const Json state = live ? Json("running") : run.at("outcome");
  if (!text.starts_with("{\"") || !Json::accept(text))
    text = dump({{"name", name},
                 {"state", state},
                 {"started_at", run.at("started_at")},
                 {"tasks", Json::object()}});
  // The runner cannot tell a timeout from a cancel, and writes nothing when it is killed.
  const auto at = std::min(text.find(R"("state":)"), text.size());
  for (const std::string_view unsure : {R"("state":"running")", R"("state":"cancelled")"})
    if (text.compare(at, unsure.size(), unsure) == 0)
      text.replace(at, unsure.size(), R"("state":)" + dump(state));

  std::string added = dump({{"run_key", run.at("run_id")},
                            {"trigger", run.at("trigger")},
                            {"attempt", run.at("attempt")},
                            {"scheduled_at", run.at("scheduled_at")},
                            {"live", live},
                            {"run", live ? Json() : run}});
  added.back() = ',';
  return text.replace(0, 1, added);
}

// By the ledger's rules for runs: the last `most`, and of the old ones only the few that are always
// kept.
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
  explicit DagDocuments(const Core& core) : core_(core) {}

  void configure(const Config& config) override {
    most_kept_ = config.max_runs_per_job;
    oldest_kept_ = config.retention;
  }

  bool answer(const Caller& caller, const Json& question, const Respond& respond) override {
    if (question.at("ask") != "dag_run") return false;
    const JobKey dag{geteuid(), Origin::dag, question.at("job")};
    const std::string run_key = question.value("run_key", question.value("run", kLatest));
    if (is_trusted(caller.uid) && check_job_name(dag.name))
      read(dag, run_key, respond);
    else
      respond(no_run(dag, run_key));
    return true;
  }

  void run_ended(const RunHeader& header, const Json& /*record*/) override {
    if (header.job.origin != Origin::dag) return;
    std::set<std::string> live;
    for (const LiveRun* run : core_.runs.of(header.job)) live.insert(run->header.run_id);
    const fs::path folder = core_.state.documents(header.job.name);
    core_.archive.ask(
        [folder, most = most_kept_, oldest = oldest_kept_, live](Ledger& /*ledger*/) {
          prune_documents(folder, most, oldest, live);
          return Reply();
        },
        [](const Reply&) {});
  }

 private:
  static constexpr const char* kLatest = "latest";

  static Reply no_run(const JobKey& dag, const std::string& run_key) {
    return Reply::refusal(Reply::not_found,
                          fmt::format("there is no run '{}' of a DAG '{}'", run_key, dag.name));
  }

  void read(const JobKey& dag, const std::string& run_key, const Respond& respond) {
    Json live;
    for (const LiveRun* run : core_.runs.of(dag))
      if (run_key == kLatest || run_key == run->header.run_id) live = to_json(run->header);
    const auto look_up = [dag, run_key, live, &state = core_.state](Ledger& ledger) {
      const auto wanted = run_key == kLatest ? std::nullopt : std::optional(run_key);
      const auto found =
          live.is_null() ? ledger.runs(dag, Ledger::Parts::whole, 1, wanted) : Json::array({live});
      if (!found) return Reply::refusal(Reply::unavailable, found.error().message);
      if (found->empty()) return no_run(dag, run_key);
      const Json& run = found->front();
      std::string text = read_file(state.document(dag.name, run.at("run_id"))).value_or("");
      return Reply{.body = complete_document(std::move(text), dag.name, run, !live.is_null())};
    };
    core_.archive.ask(look_up, respond);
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
