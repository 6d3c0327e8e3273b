#include "daemon/queries/job_queries.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "daemon/exposition.h"
#include "daemon/jobs/dag_job.h"
#include "daemon/queries/job_description.h"
#include "store/ledger/run_texts.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostRuns = 1000;
constexpr std::size_t kMostSeries = 100;
constexpr std::size_t kMostRunsForUsers = 100;
constexpr std::size_t kMostSeriesForUsers = 3;

Reply no_such(const std::string& what, const std::string& name) {
  return Reply::refusal(Reply::not_found, fmt::format("there is no {} '{}'", what, name));
}

// Whether a job that we do not run is listed while it is not running.
bool is_listed_by_watchdog(const JobKey& key, const WatchedJob& job, Watchdog& watchdog) {
  return job.declaration ||
         (key.origin == Origin::cli && (job.has_entry || watchdog.ledger().jobs().contains(key)));
}

Reply reply_with(JsonText answer) { return {.body = std::move(answer).release()}; }

JsonText mean_and_max(const Json& figures, std::size_t place) {
  Json most;
  double sum = 0;
  double count = 0;
  for (const Json& run : figures) {
    if (!run[place].is_number()) continue;
    most = std::max(most, run[place]);
    sum += run[place].get<double>();
    ++count;
  }
  if (count == 0) return {};
  return JsonText::object({{"mean", sum / count}, {"max", JsonText::of(most)}});
}

JsonText statistics(const std::vector<RunText>& runs) {
  Json figures = Json::array();
  for (const RunText& run : runs) figures.push_back(Json::parse(run.figures));
  const auto with = [&](const Json& outcome) {
    return std::count_if(figures.begin(), figures.end(),
                         [&](const Json& run) { return run[0] == outcome; });
  };
  return JsonText::object({{"runs", runs.size()},
                           {"success", with("success")},
                           {"failure", with("failure") + with("timeout")},
                           {"duration_seconds", mean_and_max(figures, 1)},
                           {"cpu_seconds", mean_and_max(figures, 2)},
                           {"max_memory_bytes", mean_and_max(figures, 3)},
                           {"max_rss_bytes", mean_and_max(figures, 4)}});
}

// One question about one job, with what was live when it was asked.
struct Lookup {
  std::string verb;
  JobKey key;
  std::optional<std::string> run_id;
  std::optional<std::size_t> limit;
  JobView view;
  Json live_series;
  std::optional<OutputOfRun> live_output;
  Json live_runs = Json::array();

  Result<Reply> answer(Watchdog& watchdog) {
    Ledger& ledger = watchdog.ledger();
    if (!view.config && view.running == 0) {
      const auto meant = watchdog.resolve(key.owner, key.name);
      const bool wants_dag = key.origin == Origin::dag;
      if (!meant || (wants_dag && meant->origin != Origin::dag))
        return no_such(wants_dag ? "DAG" : "job", key.name);
      key = *meant;
    }
    complete_view(key, view, watchdog);

    if (verb == "job") {
      JsonText described = describe_job(key, view, watchdog.now());
      if (view.dag) described.add_all(describe_graph(*view.dag));
      return reply_with(std::move(described));
    }
    if (verb == "logs") return logs(ledger);
    if (verb == "resources") return resources(ledger);
    if (verb == "runs") return runs(ledger);
    const Json found = TRY(ledger.runs(key, Ledger::Parts::whole, 1, run_id.value_or("")));
    return found.empty() ? no_such("finished run", run_id.value_or("")) : Reply::of(found[0]);
  }

  Result<Reply> runs(Ledger& ledger) const {
    auto stored = TRY(load_run_texts(ledger.database(), key, Ledger::Parts::summary,
                                     std::min(limit.value_or(100), kMostRuns)));
    const auto summary = [](const RunText& run) { return JsonText::verbatim(run.summary); };
    JsonText reply = JsonText::object({{"name", key.name},
                                       {"runs", JsonText::array(stored, summary)},
                                       {"stats", statistics(stored)}});
    if (key.origin == Origin::dag) reply.add({{"live", JsonText::of(live_runs)}});
    return reply_with(std::move(reply));
  }

  Result<Reply> logs(Ledger& ledger) const {
    if (key.origin == Origin::cli)
      return Reply::refusal(Reply::not_found,
                            "a named run's output goes to its caller, and is not kept");
    if (key.origin == Origin::cron)
      return Reply::refusal(Reply::not_found, "this job's output goes to cron, and is not kept");
    const auto found = live_output ? live_output : TRY(ledger.output(key, run_id));
    if (!found) return no_such("output of", run_id.value_or(key.name));
    return Reply{.body =
                     found->output.added_to(JsonText::object({{"name", key.name},
                                                              {"running", live_output.has_value()},
                                                              {"run_id", found->run_id}}))};
  }

  Result<Reply> resources(Ledger& ledger) const {
    std::vector<JsonText> measured;
    for (RunText& stored : TRY(load_run_texts(ledger.database(), key, Ledger::Parts::with_series,
                                              std::min(limit.value_or(20), kMostSeries)))) {
      Json run = Json::parse(stored.summary);
      if (!run["resources"].is_object()) continue;
      JsonText used = JsonText::of(run["resources"]);
      used.add({{"series", JsonText::verbatim(std::move(stored.series))}});
      measured.push_back(JsonText::object({{"run_id", JsonText::of(run["run_id"])},
                                           {"started_at", JsonText::of(run["started_at"])},
                                           {"outcome", JsonText::of(run["outcome"])},
                                           {"resources", std::move(used)}}));
    }
    return reply_with(JsonText::object({{"name", key.name},
                                        {"monitored", view.is_monitored()},
                                        {"live", JsonText::of(live_series)},
                                        {"runs", JsonText::array(measured)}}));
  }
};

}  // namespace

Queries::Queries(Archive& archive, Jobs& jobs, const Runs& runs, const Features& features,
                 std::function<Health()> health)
    : archive_(archive),
      jobs_(jobs),
      runs_(runs),
      features_(features),
      health_(std::move(health)) {}

// The job that a name means, if we run it or it is running. The watchdog resolves any other.
JobKey Queries::resolve(uid_t owner, const std::string& name) const {
  if (const auto ours = jobs_.key_for(name); ours && ours->owner == owner) return *ours;
  const bool cron_runs_it = !runs_.of({owner, Origin::cron, name}).empty();
  return {owner, cron_runs_it ? Origin::cron : Origin::cli, name};
}

JobView Queries::view_of(const JobKey& key) const {
  JobView view;
  if (const auto* job = jobs_.find(key.name); job != nullptr && job->key() == key)
    view = {job->config, job->state.paused, job->next_due, job->dag};
  for (const LiveRun* run : runs_.of(key)) {
    ++view.running;
    if (!run->latest) continue;
    const LiveUse sum = view.live.value_or(LiveUse{});
    view.live = {sum.cpu_seconds + run->latest->cpu.count(), sum.cpu_percent + run->cpu_percent,
                 sum.rss + run->latest->peaks.rss, sum.memory + run->latest->peaks.memory};
  }
  return view;
}

bool Queries::is_in(Listing listing, const JobKey& key) {
  return listing == Listing::metrics || (key.origin == Origin::dag) == (listing == Listing::dags);
}

JobViews Queries::snapshot(Listing listing) const {
  JobViews views;
  for (const auto& [name, job] : jobs_.all())
    if (JobKey key = job.key(); is_in(listing, key))
      views.emplace_hint(views.end(), std::move(key),
                         JobView{job.config, job.state.paused, job.next_due, job.dag});
  for (const LiveRun* run : runs_.all()) {
    if (!is_in(listing, run->header.job)) continue;
    if (JobView& view = views[run->header.job]; view.running == 0) view = view_of(run->header.job);
  }
  return views;
}

std::string Queries::features_metrics() const {
  Exposition out;
  for (const auto& feature : features_) feature->add_metrics(out);
  return out.finish();
}

void Queries::list(std::optional<uid_t> only, Listing listing, const Respond& respond) {
  auto render = [only, listing, views = snapshot(listing), health = health_(),
                 more = listing == Listing::metrics ? features_metrics()
                                                    : ""](Watchdog& watchdog) mutable {
    for (const auto& [key, job] : watchdog.jobs())
      if (is_in(listing, key) && is_listed_by_watchdog(key, job, watchdog)) views.try_emplace(key);
    std::erase_if(views, [&](const auto& entry) { return only && entry.first.owner != *only; });
    for (auto& [key, view] : views) complete_view(key, view, watchdog);
    if (listing != Listing::metrics)
      return reply_with(JsonText::array(views, [now = watchdog.now()](const auto& entry) {
        return describe_job(entry.first, entry.second, now);
      }));
    health.waiting_reports = watchdog.outbox().size();
    health.lost_reports = watchdog.outbox().lost();
    return Reply{.body = format_metrics(views, health) + more};
  };
  archive_.consult(std::move(render), respond);
}

void Queries::read(const std::string& verb, const JobKey& key, const Json& question, bool trusted,
                   const Respond& respond) {
  Lookup lookup{.verb = verb, .key = key, .view = view_of(key), .live_series = Json::array()};
  if (question.contains("run")) lookup.run_id = question["run"].get<std::string>();
  if (question.contains("limit")) lookup.limit = question["limit"].get<std::size_t>();
  // A reply is built in the daemon's memory.
  const std::size_t most = lookup.verb == "resources" ? kMostSeriesForUsers : kMostRunsForUsers;
  if (!trusted) lookup.limit = std::min(lookup.limit.value_or(most), most);
  for (const LiveRun* run : runs_.of(key)) {
    const RunHeader& header = run->header;
    if (key.origin == Origin::dag) lookup.live_runs.push_back(to_json(header));
    if (lookup.verb == "resources" && lookup.view.is_monitored())
      lookup.live_series.push_back({{"run_id", header.run_id},
                                    {"started_at", iso_8601(header.started_at)},
                                    {"series", to_json(run->series.points(), header.started_at)}});
    if (lookup.verb == "logs" && lookup.run_id.value_or(header.run_id) == header.run_id)
      lookup.live_output = {header.run_id, run->output};
  }
  archive_.consult(
      [lookup = std::move(lookup)](Watchdog& watchdog) mutable {
        auto reply = lookup.answer(watchdog);
        return reply ? *std::move(reply)
                     : Reply::refusal(Reply::unavailable, reply.error().message);
      },
      respond);
}

Reply Queries::control(const std::string& verb, const JobKey& key) {
  if (jobs_.key_for(key.name) != key || (verb != "cancel" && jobs_.find(key.name) == nullptr))
    return Reply::refusal(Reply::not_found,
                          fmt::format("the daemon runs no {} '{}' of yours",
                                      key.origin == Origin::dag ? "DAG" : "job", key.name));
  if (verb == "cancel")
    return Reply::of({{"name", key.name}, {"cancelled", jobs_.cancel(key.name)}}, Reply::accepted);
  if (verb == "start") {
    const auto run_id = jobs_.start(key.name);
    if (!run_id) return Reply::refusal(Reply::conflict, run_id.error().message);
    return Reply::of({{"name", key.name}, {"run_id", *run_id}}, Reply::accepted);
  }
  jobs_.pause(key.name, verb == "pause");
  return Reply::of({{"name", key.name}, {"paused", verb == "pause"}});
}

// A pause, a resume and the cancelling of a retry are confirmed only once the ledger has them.
void Queries::control_durably(const std::string& verb, const JobKey& key, const Respond& respond) {
  const auto* job = jobs_.find(key.name);
  const bool drops_retry = verb == "cancel" && job != nullptr && job->state.retry_at != 0;
  Reply done = control(verb, key);
  if (verb != "pause" && verb != "resume" && !drops_retry) return respond(done);
  archive_.change([done = std::move(done)](Watchdog&) { return done; }, respond);
}

void Queries::answer(const Caller& caller, const Json& question, const Respond& respond) {
  for (const auto& feature : features_)
    if (feature->answer(caller, question, respond)) return;
  answer_of_jobs(caller.uid, question, respond);
}

void Queries::peer_left(const Peer& peer) {
  for (const auto& feature : features_) feature->peer_left(peer);
}

void Queries::answer_of_jobs(uid_t caller, const Json& question, const Respond& respond) {
  static const std::set<std::string> kReading{"job", "runs", "run", "resources", "logs"};
  static const std::set<std::string> kControlling{"start", "cancel", "pause", "resume"};
  // A job's question also reaches a DAG, since the two never share a name. A DAG's reaches no job.
  const std::string asked = question.at("ask");
  const bool of_dag = asked.starts_with("dag_");
  const std::string verb = of_dag ? asked.substr(asked.find('_') + 1) : asked;
  const uid_t self = geteuid();
  const bool sees_all = is_trusted(caller);
  if (verb == "health") return respond(Reply::of({{"status", "ok"}}));
  if (verb == "jobs" || verb == "dags") {
    const Listing listing = verb == "jobs" ? Listing::jobs : Listing::dags;
    if (sees_all && !question.contains("owner")) return list(std::nullopt, listing, respond);
    const uid_t only = question.value("owner", caller);
    return sees_all || only == caller ? list(only, listing, respond)
                                      : respond(Reply::of(Json::array()));
  }
  if (verb == "metrics" && sees_all)
    return list(export_user_jobs_ ? std::nullopt : std::optional(self), Listing::metrics, respond);
  if (!kReading.contains(verb) && !kControlling.contains(verb))
    return respond(Reply::refusal(Reply::bad_request, "the daemon does not know that question"));

  const uid_t owner = question.value("owner", sees_all ? self : caller);
  const std::string name = question.at("job");
  if (!sees_all && owner != caller) return respond(no_such("job", name));
  const JobKey key = of_dag ? JobKey{owner, Origin::dag, name} : resolve(owner, name);
  if (kReading.contains(verb)) return read(verb, key, question, sees_all, respond);
  control_durably(verb, key, respond);
}

}  // namespace tidemark
