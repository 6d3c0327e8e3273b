#include "daemon/fleet/rounds.h"

#include <csignal>

#include "base/log.h"
#include "batch/tally.h"
#include "daemon/gateway_process.h"

namespace tidemark {
namespace {

constexpr Seconds kHelperGrace{10};
constexpr Bytes kLongestHelperAnswer = 512 * kKiB;

// The order holds a token, so it goes on stdin.
Result<Subprocess> start_helper(const HelperOrder& order, Variables variables) {
  for (const char* name : {"PATH", "SLURM_CONF", "CONDOR_CONFIG"})
    if (const std::string value = environment(name); !value.empty()) variables.emplace(name, value);
  const std::string program = TRY(find_program("tidemark-pools"));
  return Subprocess::start({.arguments = {program, "helper"},
                            .environment = network_environment(),
                            .variables = std::move(variables),
                            .directory = "/"},
                           {.input = to_json(order), .shares_stderr = true});
}

// The helper has read what others wrote, so it is trusted no more than they are.
Result<HelperAnswer> answer_of(const Subprocess& helper) {
  auto answer = from_json<HelperAnswer>(helper.output(kLongestHelperAnswer));
  if (!answer) return fail("tidemark-pools ended with no answer");
  if (answer->error) return fail("{}", std::string_view(*answer->error));
  return answer;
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
  run_helper(
      {.read = BatchPoolQuery{pool.name, pool.source == PoolSource::slurm, pool.collector,
                              pool.timeout}},
      pool.environment.variables(), [this, pool](const Result<HelperAnswer>& answer) {
        being_read_.erase(pool.name);
        PoolReport report = report_or_failure(pool, answer);
        report.interval = pool.interval.count();
        report.queues.emplace(pool.queues.begin(), pool.queues.end());
        post(pool.name, {to_json(report)}, pool.report_to);
        report.queues.reset();  // Stored here, the list would outlive a change of configuration.
        keep_(pool.name, {to_json(report)});
      });
}

void Rounds::report_node(const ObservabilityConfig& settings) {
  describe_node_([this, settings](const std::string& name, NodeStatus status) {
    post(name, {to_json(NodeReport{std::move(status), {settings.interval.count()}, wall_clock()})},
         settings.peers);
  });
}

void Rounds::post(const std::string& key, const RawJson& record,
                  const std::vector<ReportTarget>& targets) {
  for (const ReportTarget& target : targets) {
    const KeyAndUrl route(key, target.url);
    if (!being_posted_.insert(route).second) continue;
    run_helper(
        {.post = PostOrder{key, target.url, target.token, target.ca_file, record}}, {},
        [this, route](const Result<HelperAnswer>& outcome) { note_delivery(route, outcome); });
  }
}

// Only a change is logged.
void Rounds::note_delivery(const KeyAndUrl& route, const Result<HelperAnswer>& outcome) {
  being_posted_.erase(route);
  bool& delivered = delivered_.try_emplace(route, true).first->second;
  if (std::exchange(delivered, outcome.has_value()) == outcome.has_value()) return;
  if (outcome)
    log_info(fmt::format("reports of {} reach {} again", route.first, route.second));
  else
    log_error(fmt::format("cannot report {} to {}: {}", route.first, route.second,
                          outcome.error().message));
}

void Rounds::run_helper(HelperOrder order, Variables variables, OnAnswer done) {
  order.user = unprivileged_user();
  auto helper = start_helper(order, std::move(variables));
  if (!helper) return done(tl::unexpected(helper.error()));
  const pid_t pid = helper->pid();
  const Seconds patience = (order.read ? order.read->timeout : order.post->timeout) + kHelperGrace;
  helpers_.emplace(pid, Helper{*std::move(helper), std::move(done),
                               loop_.after(patience, [pid] { kill(pid, SIGKILL); })});
}

void Rounds::child_ended(pid_t pid, int wait_status) {
  const auto ended = helpers_.extract(pid);
  if (!ended) return;
  ended.mapped().process.note_reaped(wait_status);
  ended.mapped().done(answer_of(ended.mapped().process));
}

}  // namespace tidemark
