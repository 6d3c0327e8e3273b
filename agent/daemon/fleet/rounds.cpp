#include "daemon/fleet/rounds.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/log.h"
#include "batch/tally.h"
#include "daemon/watchdog/watchdog.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostProblems = 20;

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

struct NodeReport : NodeStatus, ReportInterval {
  Moment collected_at;
};
JSON_EXTENDS(NodeReport, (NodeStatus, ReportInterval), collected_at)

PoolReport report_or_failure(const BatchPoolConfig& pool, const Result<HelperAnswer>& answer) {
  if (answer && answer->report) return *answer->report;
  const auto failure = tl::unexpected(answer ? Error{"there is no record"} : answer.error());
  return {{pool.name},
          {wall_clock(), pool_reading(pool.source == PoolSource::slurm ? "slurm" : "condor",
                                      failure, failure, {})}};
}

}  // namespace

OwnNode::OwnNode(const Core& core) : store_(core.store), load_({.host_name = host_}, now()) {}

void OwnNode::describe(std::function<void(NodeStatus)> done) {
  store_.consult(job_health, [this, tell = std::move(done)](const Result<JobHealth>& jobs) {
    tell({load_.snapshot(now()), *jobs});
  });
}

void Rounds::restart(const FleetConfig& settings) {
  timers_.clear();
  delivered_.clear();
  for (const BatchPoolConfig& pool : settings.pools)
    if (pool.is_asked()) repeat(pool.name, {}, pool.interval, [this, pool] { read(pool); });
  if (const ObservabilityConfig& fleet = settings.observability; !fleet.peers.empty())
    repeat("", {}, fleet.interval, [this, fleet] { report_node(fleet); });
}

void Rounds::repeat(const std::string& name, Seconds delay, Seconds interval,
                    EventLoop::Callback round) {
  timers_[name] = loop_.after(delay, [this, name, interval, work = std::move(round)] {
    work();
    repeat(name, interval, interval, work);
  });
}

void Rounds::read(const BatchPoolConfig& pool) {
  if (!being_read_.insert(pool.name).second) return;
  helpers_.send(
      {.read = BatchPoolQuery{pool.name, pool.source == PoolSource::slurm, pool.collector,
                              pool.timeout}},
      pool.environment.variables(), [this, pool](const Result<HelperAnswer>& answer) {
        being_read_.erase(pool.name);
        PoolReport report = report_or_failure(pool, answer);
        report.interval = pool.interval.count();
        report.queues.emplace(pool.queues.begin(), pool.queues.end());
        post(pool.name, {to_json(report)}, pool.report_to);
        report.queues.reset();  // Here the configuration lists them, for as long as it does.
        keep_(pool.name, {to_json(report)});
      });
}

void Rounds::report_node(const ObservabilityConfig& settings) {
  node_.describe([this, settings](NodeStatus status) {
    post(node_.name(settings),
         {to_json(NodeReport{std::move(status), {settings.interval.count()}, wall_clock()})},
         settings.peers);
  });
}

void Rounds::post(const std::string& key, const RawJson& record,
                  const std::vector<ReportTarget>& targets) {
  for (const ReportTarget& target : targets) {
    const Route route(key, target.url);
    if (!being_posted_.insert(route).second) continue;
    helpers_.send(
        {.post = PostOrder{key, target.url, target.token, target.ca_file, record}}, {},
        [this, route](const Result<HelperAnswer>& outcome) { note_delivery(route, outcome); });
  }
}

// Only a change is logged.
void Rounds::note_delivery(const Route& route, const Result<HelperAnswer>& outcome) {
  being_posted_.erase(route);
  bool& delivered = delivered_.try_emplace(route, true).first->second;
  if (std::exchange(delivered, outcome.has_value()) == outcome.has_value()) return;
  if (outcome)
    log_info(fmt::format("reports of {} reach {} again", route.first, route.second));
  else
    log_error(fmt::format("cannot report {} to {}: {}", route.first, route.second,
                          outcome.error().message));
}

}  // namespace tidemark
