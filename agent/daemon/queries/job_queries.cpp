// Lists, reads and controls jobs and DAGs.

#include <algorithm>

#include "daemon/queries/job_view.h"
#include "daemon/queries/queries.h"

namespace tidemark {
namespace {

// A reply is built in the daemon's memory, so an ordinary user gets fewer runs.
struct RunLimits {
  Count usual;
  Count most;
  Count most_for_users;

  [[nodiscard]] Count of(const Caller& caller, const RunsQuery& query) const {
    return std::min(query.limit.value_or(usual), is_trusted(caller.uid) ? most : most_for_users);
  }
};
constexpr RunLimits kListedRuns{100, 1000, 100};
constexpr RunLimits kListedSeries{20, 100, 3};

// The job that a query is about, completed on the store's thread.
struct FoundJob {
  JobKey key;
  JobView view;
  Ledger& ledger;
  Moment now;
};

std::optional<Spread> spread_of(const std::vector<ListedRun>& runs,
                                std::optional<Figure> RunBrief::* figure) {
  Spread spread;
  double count = 0;
  for (const ListedRun& run : runs)
    if (const auto value = run.brief.*figure) {
      spread = {spread.mean + *value, std::max(spread.max.value, value->value)};
      ++count;
    }
  spread.mean /= std::max(count, 1.0);
  return count > 0 ? std::optional(spread) : std::nullopt;
}

RunStats statistics(const std::vector<ListedRun>& runs) {
  const auto with = [&](Outcome outcome) -> Count {
    return std::ranges::count(runs, outcome,
                              [](const ListedRun& run) { return run.brief.outcome; });
  };
  return {runs.size(),
          with(Outcome::success),
          with(Outcome::failure) + with(Outcome::timeout),
          spread_of(runs, &RunBrief::duration),
          spread_of(runs, &RunBrief::cpu_seconds),
          spread_of(runs, &RunBrief::max_memory_bytes),
          spread_of(runs, &RunBrief::max_rss_bytes)};
}

Result<Job> describe_whole(const FoundJob& found) {
  Job job = found.view.describe(found.key, found.now);
  const auto& dag = found.view.dag;
  if (!dag) return job;
  const Redactor redactor = dag->job.redactor();
  job.fail_fast = dag->fail_fast;
  job.tasks.emplace();
  for (const TaskConfig& task : dag->tasks)
    job.tasks->push_back(
        {task.id, redactor.arguments(task.command), task.depends_on, task.resources, task.cost});
  return job;
}

Result<RunListOf<Encoded<Run>>> list_runs(Count limit, std::vector<RunHeader> live,
                                          const FoundJob& job) {
  auto stored = TRY(job.ledger.list_runs(job.key, limit));
  RunListOf<Encoded<Run>> list{.name = job.key.name, .stats = statistics(stored)};
  for (ListedRun& run : stored) list.runs.push_back(std::move(run.summary));
  if (job.key.origin == Origin::dag) list.live = std::move(live);
  return list;
}

// A series is passed on as it is stored, since it is most of the reply.
struct StoredSeries {
  RawJson series;
};
JSON_FIELDS(StoredSeries, series)

Result<JobResources> list_series(Count limit, std::vector<LiveSeries> live, const FoundJob& job) {
  JobResources all{job.key.name, job.view.is_monitored()};
  if (all.monitored) all.live = std::move(live);
  for (ListedRun& stored : TRY(job.ledger.list_runs(job.key, limit, true)))
    if (const auto run = from_json<Run>(stored.summary.text); run && run->resources) {
      const RawJson totals{to_json(*run->resources, JsonStyle::summary)};
      all.runs.push_back({run->run_id,
                          *run->started_at,
                          *run->outcome,
                          {{merged_json(totals, StoredSeries{std::move(stored.series)})}}});
    }
  return all;
}

Result<Run> find_finished_run(const std::string& run_id, const FoundJob& job) {
  if (auto found = TRY(job.ledger.find_run(job.key, run_id))) return *std::move(found);
  return no_such("finished run", run_id);
}

Result<Logs> find_logs(const RunQuery& query, const std::optional<OutputOfRun>& live,
                       const FoundJob& job) {
  if (job.key.origin == Origin::cli)
    return fail(ErrorKind::not_found, "a named run's output goes to its caller, and is not kept");
  if (job.key.origin == Origin::cron)
    return fail(ErrorKind::not_found, "this job's output goes to cron, and is not kept");
  const auto found = live ? live : TRY(job.ledger.output(job.key, query.run));
  if (!found) return no_such("output of", query.run.value_or(job.key.name));
  const KeptOutput& kept = found->output;
  return Logs{{std::string(kept.out()), std::string(kept.err()), kept.dropped()},
              job.key.name,
              live.has_value(),
              found->run_id};
}

class JobQueries final : public Feature {
 public:
  explicit JobQueries(const Core& core) : core_(core) {
    core.router.on(op::health, [](const Caller&, Nothing) { return HealthReply(); });
    serve(op::jobs, op::dags, &JobQueries::list);
    serve(op::job, op::dag_job, &JobQueries::job);
    serve(op::runs, op::dag_runs, &JobQueries::runs);
    serve(op::logs, op::dag_logs, &JobQueries::logs);
    serve(op::start, op::dag_start, &JobQueries::start_run);
    serve(op::cancel, op::dag_cancel, &JobQueries::cancel);
    serve(op::pause, op::dag_pause, &JobQueries::set_paused<true>);
    serve(op::resume, op::dag_resume, &JobQueries::set_paused<false>);
    core.router.on(op::run, std::bind_front(&JobQueries::run, this));
    core.router.on(op::resources, std::bind_front(&JobQueries::resources, this));
  }

 private:
  enum class Kind : bool { job, dag };

  // One handler serves an operation on jobs and its twin on DAGs.
  template <typename Asked, typename Handler>
  void serve(const Asked& of_job, const Asked& of_dag, Handler handler) {
    core_.router.on(of_job, std::bind_front(handler, this, Kind::job));
    core_.router.on(of_dag, std::bind_front(handler, this, Kind::dag));
  }

  // The job that a name means, if we run it or it is running. The watchdog resolves any other.
  [[nodiscard]] JobKey resolve(Kind kind, const JobQuery& query) const {
    const uid_t owner = query.job_owner();
    if (kind == Kind::dag) return {owner, Origin::dag, query.job};
    if (const auto ours = core_.jobs.key_for(query.job); ours && ours->owner == owner) return *ours;
    const bool cron_runs_it = core_.runs.is_running({owner, Origin::cron, query.job});
    return {owner, cron_runs_it ? Origin::cron : Origin::cli, query.job};
  }

  // Finds the job on the store's thread, and replies with what `answer` makes of the FoundJob.
  template <typename Reply, typename Answer>
  void read(const JobKey& guess, const Respond<Reply>& respond, Answer answer) const {
    const auto find =
        [key = guess, view = JobView::snapshot(core_, guess), answer = std::move(answer)](
            const Watchdog& watchdog) mutable -> std::invoke_result_t<Answer, FoundJob> {
      if (!view.config && view.running == 0) {
        const auto meant = watchdog.resolve(key.owner, key.name);
        const bool wants_dag = key.origin == Origin::dag;
        if (!meant || (wants_dag && meant->origin != Origin::dag))
          return no_such(wants_dag ? "DAG" : "job", key.name);
        key = *meant;
      }
      view.complete(key, watchdog);
      return answer(FoundJob{key, view, watchdog.store().ledger(), watchdog.now()});
    };
    core_.store.consult(find, respond);
  }

  void list(Kind kind, const Caller& /*caller*/, const OwnerQuery& query,
            const Respond<std::vector<Job>>& respond) const {
    const auto is_wanted = [kind, query](const JobKey& key) {
      return (key.origin == Origin::dag) == (kind == Kind::dag) &&
             query.owner.value_or(key.owner) == key.owner;
    };
    core_.store.consult(
        [all = JobViews::snapshot(core_, is_wanted)](const Watchdog& watchdog) mutable {
          all.complete(watchdog);
          Result<std::vector<Job>> jobs;
          jobs->reserve(all.views.size());
          for (const auto& [key, view] : all.views)
            jobs->push_back(view.describe(key, watchdog.now()));
          return jobs;
        },
        respond);
  }

  void job(Kind kind, const Caller& /*caller*/, const JobQuery& query,
           const Respond<Job>& respond) const {
    read(resolve(kind, query), respond, describe_whole);
  }

  void runs(Kind kind, const Caller& caller, const RunsQuery& query,
            const Respond<RunList>& respond) const {
    const JobKey key = resolve(kind, query);
    std::vector<RunHeader> live;
    for (const LiveRun* run : core_.runs.of(key)) live.push_back(run->header);
    read(key, respond, std::bind_front(list_runs, kListedRuns.of(caller, query), live));
  }

  void run(const Caller& /*caller*/, const RunQuery& query, const Respond<Run>& respond) const {
    read(resolve(Kind::job, query), respond,
         std::bind_front(find_finished_run, query.run.value_or("")));
  }

  void resources(const Caller& caller, const RunsQuery& query,
                 const Respond<JobResources>& respond) const {
    const JobKey key = resolve(Kind::job, query);
    std::vector<LiveSeries> live;
    for (const LiveRun* run : core_.runs.of(key))
      live.push_back(
          {run->header.run_id, run->header.started_at, run->series.points(run->header.started_at)});
    read(key, respond, std::bind_front(list_series, kListedSeries.of(caller, query), live));
  }

  void logs(Kind kind, const Caller& /*caller*/, const RunQuery& query,
            const Respond<Logs>& respond) const {
    const JobKey key = resolve(kind, query);
    std::optional<OutputOfRun> live;
    for (const LiveRun* run : core_.runs.of(key))
      if (query.run.value_or(run->header.run_id) == run->header.run_id)
        live = {run->header.run_id, run->output};
    read(key, respond, std::bind_front(find_logs, query, live));
  }

  // A job that has left the configuration can still be cancelled.
  [[nodiscard]] Status check_ours(Kind kind, const JobQuery& query,
                                  bool may_have_left = false) const {
    if (core_.jobs.key_for(query.job) == resolve(kind, query) &&
        (may_have_left || core_.jobs.find(query.job) != nullptr))
      return {};
    return fail(ErrorKind::not_found, "the daemon runs no {} '{}' of yours",
                kind == Kind::dag ? "DAG" : "job", query.job);
  }

  void confirm_once_stored(const JobChange& change, const Respond<JobChange>& respond) const {
    core_.store.change([change](Watchdog&) { return Result<JobChange>(change); }, respond);
  }

  [[nodiscard]] Result<JobChange> start_run(Kind kind, const Caller& /*caller*/,
                                            const JobQuery& query) const {
    TRY(check_ours(kind, query));
    const std::string run_id = TRY(core_.jobs.start(query.job));
    return JobChange{.name = query.job, .run_id = run_id};
  }

  void cancel(Kind kind, const Caller& /*caller*/, const JobQuery& query,
              const Respond<JobChange>& respond) const {
    if (const Status ours = check_ours(kind, query, true); !ours)
      return respond(tl::unexpected(ours.error()));
    const auto* job = core_.jobs.find(query.job);
    const bool drops_retry = job != nullptr && job->state.retry_at != 0;
    const JobChange change{.name = query.job, .cancelled = core_.jobs.cancel(query.job)};
    drops_retry ? confirm_once_stored(change, respond) : respond(change);
  }

  template <bool Paused>
  void set_paused(Kind kind, const Caller& /*caller*/, const JobQuery& query,
                  const Respond<JobChange>& respond) const {
    if (const Status ours = check_ours(kind, query); !ours)
      return respond(tl::unexpected(ours.error()));
    core_.jobs.pause(query.job, Paused);
    confirm_once_stored({.name = query.job, .paused = Paused}, respond);
  }

  Core core_;
};

}  // namespace

std::unique_ptr<Feature> open_job_queries(const Core& core) {
  return std::make_unique<JobQueries>(core);
}

}  // namespace tidemark
