#include "daemon/fleet/fleet.h"

#include "base/log.h"

namespace tidemark {
namespace {

// Metrics come from the last survey, so there is one soon after any news, and one every minute.
constexpr Seconds kSurveyAfterNews{1};
constexpr Seconds kSurveyInterval{60};
// A survey that takes longer is followed by a rest, which leaves it 2% of the ledger's time.
constexpr Seconds kQuickSurvey{0.02};
constexpr double kRestPerWork = 50;
constexpr std::size_t kMostProblems = 20;

// Counts only the jobs of the daemon's own user.
Result<JobHealth> job_health(const Watchdog& watchdog) {
  Count total = 0;
  Count running = 0;
  Count paused = 0;
  Count failing = 0;
  Count alerting = 0;
  ShortList<JobProblem> problems;
  const uid_t self = geteuid();
  for (const auto& [key, job] : watchdog.jobs()) {
    if (key.owner != self || !job.is_defined()) continue;
    const WatchState& state = job.state;
    ++total;
    running += state.running.empty() ? 0 : 1;
    paused += job.paused ? 1 : 0;
    failing += state.failures_in_a_row > 0 ? 1 : 0;
    alerting += state.open.empty() ? 0 : 1;
    if (problems.size() == kMostProblems || (state.open.empty() && state.failures_in_a_row == 0))
      continue;
    const Condition problem = state.open.empty() ? Condition::failed : state.open[0].condition();
    problems.push_back({key.name, Label(name_of(problem))});
  }
  return JobHealth{total, running, paused, failing, alerting, problems};
}

Seconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

template <typename Request, typename Reply, typename Handler>
void Fleet::on_surveyed(Router& router, const Operation<Request, Reply>& operation,
                        Handler handler) {
  router.on(operation,
            [this, handler](const Caller&, const Request& request, const Respond<Reply>& respond) {
              survey([handler, request, respond](const Status& surveyed) {
                surveyed ? handler(request, respond) : respond(tl::unexpected(surveyed.error()));
              });
            });
}

Fleet::Fleet(const Core& core)
    : loop_(core.loop),
      store_(core.store),
      workers_(core.store, [this] { survey_within(kSurveyAfterNews); }),
      rounds_(
          core.loop, std::bind_front(&Fleet::describe_own_node, this),
          [this](const std::string& key, RawJson record) {
            keep(key, std::move(record), [key](const Result<ReportReceipt>& kept) {
              if (!kept)
                log_error(fmt::format("the reading of {} is lost: {}", key, kept.error().message));
            });
          }) {
  store_.query(load_parts, [this](const Result<PartsByKey>& stored) {
    if (!stored) return log_error(stored.error().message);
    for (const auto& [key, parts] : *stored) board_.take(key, parts);
  });
  Router& router = core.router;
  on_surveyed(router, op::batch_pools, [this](Nothing, const auto& respond) {
    respond(BatchPoolList{board_.pools(wall_clock())});
  });
  on_surveyed(router, op::batch_pool, std::bind_front(&Fleet::show_pool, this));
  on_surveyed(router, op::queues, [this](Nothing, const auto& respond) {
    respond(QueueList{board_.queues(wall_clock())});
  });
  on_surveyed(router, op::queue, [this](const QueueName& name, const auto& respond) {
    respond(board_.queue(name.queue, wall_clock()));
  });
  router.on(op::fleet, std::bind_front(&Fleet::show_fleet, this));
  router.on(op::host_reports, [this](const Caller&, Nothing) {
    return HostReportList{board_.reports(wall_clock())};
  });
  router.on(op::host_report, std::bind_front(&Fleet::show_report, this));
  router.on(op::host_report_history, [this](const Caller&, const ReportHistoryQuery& query,
                                            const Respond<ReportHistory>& respond) {
    store_.query(
        [query](Database& database) { return report_history(database, query.key, query.limit); },
        respond);
  });
  router.on(op::post_host_report,
            [this](const Caller&, PostedReport posted, const Respond<ReportReceipt>& respond) {
              keep(posted.key, std::move(posted.body), respond);
            });
  router.on(op::forget_host_report, std::bind_front(&Fleet::forget, this));
  router.on(op::note_worker, [this](const Caller& caller, BatchJobNote note) -> Result<Nothing> {
    TRY(classified(ErrorKind::invalid, workers_.note_submitted(caller, std::move(note.worker))));
    return {};
  });
  router.on_disconnect([this](const Peer& peer) { workers_.client_left(peer); });
}

void Fleet::configure(const Config& config) {
  board_.configure(config);
  rounds_.restart(board_.settings());
  survey_within({});
}

void Fleet::survey_within(Seconds delay) {
  if (now() + delay >= survey_due_) return;
  survey_due_ = now() + delay;
  survey_timer_ = loop_.after(delay, [this] {
    survey_due_ = Instant::max();
    survey([](const Status& /*the next question reports it*/) {});
  });
}

void Fleet::survey(std::function<void(const Status&)> then) {
  workers_.flush();
  if (now() < rested_at_) {
    survey_within(rested_at_ - now());
    board_.attribute(wall_clock());
    return then({});
  }
  using Timed = std::pair<QueueSurvey, Seconds>;
  const auto work = [](Database& database) -> Result<Timed> {
    const Seconds before = thread_cpu_time();
    QueueSurvey queues = TRY(survey_queues(database, wall_clock()));
    return Timed(std::move(queues), thread_cpu_time() - before);
  };
  store_.query(work, [this, tell = std::move(then)](Result<Timed> timed) {
    if (!timed || !timed->first.empty()) survey_within(kSurveyInterval);
    if (!timed) return tell(tl::unexpected(timed.error()));
    if (timed->second > kQuickSurvey) rested_at_ = now() + timed->second * kRestPerWork;
    board_.take(std::move(timed->first));
    board_.attribute(wall_clock());
    tell({});
  });
}

void Fleet::show_pool(const BatchPoolName& name, const Respond<BatchPool>& respond) {
  store_.query(
      [pool =
           board_.pool(name.pool, wall_clock())](Database& database) mutable -> Result<BatchPool> {
        if (pool) pool->history = TRY(reading_history(database, pool->name));
        return std::move(pool);
      },
      respond);
}

void Fleet::show_fleet(const Caller& /*caller*/, Nothing /*request*/,
                       const Respond<FleetView>& respond) {
  describe_own_node([this, respond](const std::string& name, NodeStatus own) {
    FleetView fleet{board_.nodes(name, wall_clock())};
    fleet.nodes.insert(fleet.nodes.begin(), {first_hand("This node."), std::move(own), name, true});
    respond(std::move(fleet));
  });
}

void Fleet::describe_own_node(Rounds::TakeNode take) {
  const std::string name = unless_empty(board_.settings().observability.name).value_or(host_);
  store_.consult(job_health, [this, name, tell = std::move(take)](const Result<JobHealth>& jobs) {
    tell(name, {load_.snapshot(now()), *jobs});
  });
}

void Fleet::show_report(const Caller& /*caller*/, const ReportKey& request,
                        const Respond<HostReportView>& respond) {
  store_.query([request](Database& database) { return report_history(database, request.key, 1); },
               [this, respond](const Result<ReportHistory>& newest) {
                 respond(newest.map([this](const ReportHistory& history) {
                   HostReportView view = board_.report(history.key, wall_clock());
                   view.record =
                       history.reports.empty() ? RawJson() : history.reports.front().record;
                   return view;
                 }));
               });
}

void Fleet::keep(const std::string& key, RawJson record,
                 const std::function<void(Result<ReportReceipt>)>& respond) {
  auto checked =
      classified(ErrorKind::invalid, HostReport::from(key, std::move(record), wall_clock()));
  if (!checked) return respond(tl::unexpected(checked.error()));
  const auto report = std::make_shared<const HostReport>(*std::move(checked));
  store_.query([report](Database& database) { return store_report(database, *report); },
               [this, report, respond](const Status& stored) {
                 if (!stored) return respond(tl::unexpected(stored.error()));
                 const ReportParts& parts = report->parts;
                 board_.take(report->key, parts);
                 if (parts.workers || parts.queues || parts.domains)
                   survey_within(kSurveyAfterNews);
                 respond(ReportReceipt{report->key, report->received_at});
               });
}

void Fleet::forget(const Caller& /*caller*/, const ReportKey& request,
                   const Respond<ReportReceipt>& respond) {
  if (board_.report(request.key, wall_clock()).state == AgeState::absent)
    return respond(no_such("report of", request.key));
  store_.query([request](Database& database) { return forget_reports(database, request.key); },
               [this, request, respond](const Status& forgotten) {
                 if (!forgotten) return respond(tl::unexpected(forgotten.error()));
                 board_.forget(request.key);
                 rested_at_ = {};
                 survey_within({});
                 respond(ReportReceipt{request.key});
               });
}

}  // namespace tidemark
