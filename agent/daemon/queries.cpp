#include "daemon/queries.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "daemon/dag_job.h"
#include "daemon/exposition.h"
#include "report/json_field.h"
#include "watchdog/views.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostRuns = 1000;
constexpr std::size_t kMostSeries = 100;
constexpr std::size_t kMostRunsForUsers = 100;
constexpr std::size_t kMostSeriesForUsers = 3;

Reply no_such(const std::string& what, const std::string& name) {
  return Reply::refusal(Reply::not_found, fmt::format("there is no {} '{}'", what, name));
}

Json describe_last(const JobTotals* totals) {
  if (totals == nullptr || totals->last.run_id.empty()) return nullptr;
  const RunFigures& last = totals->last;
  const auto started_at = std::chrono::round<std::chrono::microseconds>(Seconds(last.started_at));
  return {{"run_id", last.run_id},
          {"outcome", kOutcomeNames.at(last.outcome)},
          {"started_at", iso_8601(std::chrono::system_clock::time_point(started_at))},
          {"duration", last.duration < 0 ? Json() : Json(last.duration)}};
}

bool is_monitored(const JobView& job) { return !job.config || job.config->monitoring.enabled; }

// Adds what the ledger's thread knows.
void complete(const JobKey& key, JobView& view, Watchdog& watchdog) {
  const auto& histories = watchdog.ledger().jobs();
  if (const auto known = histories.find(key); known != histories.end())
    view.totals = &known->second.totals;
  view.watched = watchdog.find(key);
  if (view.watched != nullptr && view.running == 0 && view.watched->declaration)
    view.running = std::ranges::count(view.watched->state.running, false, &OpenRun::written_off);
}

const Schedule* schedule_of(const JobView& job) {
  if (job.config) return job.config->schedule ? &*job.config->schedule : nullptr;
  return job.watched != nullptr && job.watched->expected.schedule ? &*job.watched->expected.schedule
                                                                  : nullptr;
}

Json next_run(const JobView& job, Moment now) {
  const Schedule* schedule = schedule_of(job);
  if (schedule == nullptr) return nullptr;
  auto due = job.next_due;
  if (!job.config) {
    const Moment awaited = job.watched->state.awaited.value_or(now);
    const WallTime latest = std::chrono::floor<std::chrono::seconds>(std::max(awaited, now));
    due = awaited > now ? latest : schedule->next_after(latest);
  }
  return due ? Json(schedule->format(*due)) : Json();
}

Json describe(const JobKey& key, const JobView& job) {
  const JobConfig* config = job.config.get();
  static const WatchedJob kUnwatched;
  const WatchedJob& watched = job.watched != nullptr ? *job.watched : kUnwatched;
  const Schedule* schedule = schedule_of(job);
  const Moment now = std::chrono::system_clock::now();
  const auto& use = job.live;
  const Json details = watched.declaration ? watched.declaration->details : Json();
  return {{"name", key.name},
          {"owner", key.owner},
          {"origin", name_of(key.origin)},
          {"command",
           config != nullptr && !job.dag ? Json(config->command) : json_field(details, "command")},
          {"schedule", schedule != nullptr ? Json(schedule->text()) : Json()},
          {"enabled", config == nullptr || config->enabled},
          {"paused", job.paused},
          {"monitored", is_monitored(job)},
          {"next_run", next_run(job, now)},
          {"running", job.running},
          {"running_resources", use ? Json{{"cpu_seconds", use->cpu_seconds},
                                           {"cpu_percent", use->cpu_percent},
                                           {"rss_bytes", use->rss},
                                           {"memory_bytes", use->memory}}
                                    : Json()},
          {"last_run", describe_last(job.totals)},
          {"conditions", describe_conditions(watched)},
          {"silenced_until", describe_silence(watched, now)},
          {"tags", watched.declaration ? Json(watched.declaration->tags) : Json::array()},
          {"details", details}};
}

Json mean_and_max(const Json& runs, const char* pointer) {
  const Json::json_pointer figure(pointer);
  Json most;
  double sum = 0;
  double count = 0;
  for (const Json& run : runs) {
    if (!run.contains(figure) || !run[figure].is_number()) continue;
    most = std::max(most, run[figure]);
    sum += run[figure].get<double>();
    ++count;
  }
  return count > 0 ? Json{{"mean", sum / count}, {"max", most}} : Json();
}

Json statistics(const Json& runs) {
  const auto with = [&](const char* outcome) {
    return std::count_if(runs.begin(), runs.end(),
                         [&](const Json& run) { return run["outcome"] == outcome; });
  };
  return {{"runs", runs.size()},
          {"success", with("success")},
          {"failure", with("failure") + with("timeout")},
          {"duration_seconds", mean_and_max(runs, "/duration")},
          {"cpu_seconds", mean_and_max(runs, "/resources/cpu_total_seconds")},
          {"max_memory_bytes", mean_and_max(runs, "/resources/max_memory_bytes")},
          {"max_rss_bytes", mean_and_max(runs, "/resources/max_rss_bytes")}};
}

// One question about one job, with what was live when it was asked.
struct Lookup {
  std::string verb;
  JobKey key;
  std::optional<std::string> run_id;
  std::optional<std::size_t> limit;
  JobView view;
  Json live_series;
  Json live_output;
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
    complete(key, view, watchdog);

    if (verb == "job") {
      Json described = describe(key, view);
      if (view.dag) described.update(describe_graph(*view.dag));
      return Reply::of(described);
    }
    if (verb == "logs") return logs(ledger);
    if (verb == "resources") return resources(ledger);
    if (verb == "run") {
      const Json found = TRY(ledger.runs(key, Ledger::Parts::whole, 1, run_id.value_or("")));
      return found.empty() ? no_such("finished run", run_id.value_or("")) : Reply::of(found[0]);
    }
    const Json runs =
        TRY(ledger.runs(key, Ledger::Parts::summary, std::min(limit.value_or(100), kMostRuns)));
    Json reply{{"name", key.name}, {"runs", runs}, {"stats", statistics(runs)}};
    if (key.origin == Origin::dag) reply["live"] = live_runs;
    return Reply::of(reply);
  }

  Result<Reply> logs(Ledger& ledger) const {
    if (key.origin == Origin::cli)
      return Reply::refusal(Reply::not_found,
                            "a named run's output goes to its caller, and is not kept");
    if (key.origin == Origin::cron)
      return Reply::refusal(Reply::not_found, "this job's output goes to cron, and is not kept");
    const Json output = live_output.is_null() ? TRY(ledger.output(key, run_id)) : live_output;
    if (output.is_null()) return no_such("output of", run_id.value_or(key.name));
    Json reply{{"name", key.name},
               {"running", !live_output.is_null()},
               {"stdout", ""},
               {"stderr", ""},
               {"dropped_bytes", 0}};
    reply.update(output);
    return Reply::of(reply);
  }

  Result<Reply> resources(Ledger& ledger) const {
    Json runs = Json::array();
    for (Json& run : TRY(ledger.runs(key, Ledger::Parts::with_series,
                                     std::min(limit.value_or(20), kMostSeries))))
      if (run["resources"].is_object())
        runs.push_back({{"run_id", run["run_id"]},
                        {"started_at", run["started_at"]},
                        {"outcome", run["outcome"]},
                        {"resources", run["resources"]}});
    return Reply::of({{"name", key.name},
                      {"monitored", is_monitored(view)},
                      {"live", live_series},
                      {"runs", runs}});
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

JobViews Queries::snapshot() const {
  JobViews views;
  for (const auto& [name, job] : jobs_.all())
    views.emplace_hint(views.end(), job.key(),
                       JobView{job.config, job.state.paused, job.next_due, job.dag});
  for (const LiveRun* run : runs_.all())
    if (JobView& view = views[run->header.job]; view.running == 0) view = view_of(run->header.job);
  return views;
}

std::string Queries::features_metrics() const {
  Exposition out;
  for (const auto& feature : features_) feature->add_metrics(out);
  return out.finish();
}

void Queries::list(std::optional<uid_t> only, Listing listing, const Respond& respond) {
  auto render = [only, listing, views = snapshot(), health = health_(),
                 more = listing == Listing::metrics ? features_metrics()
                                                    : ""](Watchdog& watchdog) mutable {
    for (const auto& [key, job] : watchdog.jobs())
      if (job.declaration ||
          (key.origin == Origin::cli && (job.has_entry || watchdog.ledger().jobs().contains(key))))
        views.try_emplace(key);
    for (auto& [key, view] : views) complete(key, view, watchdog);
    health.waiting_reports = watchdog.outbox().size();
    health.lost_reports = watchdog.outbox().lost();
    std::erase_if(views, [&](const auto& entry) { return only && entry.first.owner != *only; });
    if (listing == Listing::metrics) return Reply{.body = format_metrics(views, health) + more};
    std::string body;
    for (const auto& [key, view] : views)
      if ((key.origin == Origin::dag) == (listing == Listing::dags))
        body += (body.empty() ? "" : ",") + dump(describe(key, view));
    return Reply{.body = '[' + body + ']'};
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
    if (lookup.verb == "resources" && is_monitored(lookup.view))
      lookup.live_series.push_back({{"run_id", header.run_id},
                                    {"started_at", iso_8601(header.started_at)},
                                    {"series", to_json(run->series.points(), header.started_at)}});
    if (lookup.verb == "logs" && lookup.run_id.value_or(header.run_id) == header.run_id) {
      lookup.live_output = run->output;
      lookup.live_output["run_id"] = header.run_id;
    }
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
  if (verb == "jobs" || verb == "dags")
    return list(sees_all ? std::nullopt : std::optional(caller),
                verb == "jobs" ? Listing::jobs : Listing::dags, respond);
  if (verb == "metrics" && sees_all)
    return list(export_user_jobs_ ? std::nullopt : std::optional(self), Listing::metrics, respond);
  if (!kReading.contains(verb) && !kControlling.contains(verb))
    return respond(Reply::refusal(Reply::bad_request, "the daemon does not know that question"));

  const uid_t owner = question.value("owner", sees_all ? self : caller);
  const std::string name = question.at("job");
  if (!sees_all && owner != caller) return respond(no_such("job", name));
  const JobKey key = of_dag ? JobKey{owner, Origin::dag, name} : resolve(owner, name);
  if (kReading.contains(verb)) return read(verb, key, question, sees_all, respond);
  respond(control(verb, key));
}

}  // namespace tidemark
