#include "daemon/fleet/own_node.h"

#include <sys/utsname.h>
#include <unistd.h>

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

}  // namespace

OwnNode::OwnNode(const Core& core) : store_(core.store), load_({.host_name = host_}, now()) {}

void OwnNode::describe(std::function<void(NodeStatus)> done) {
  store_.consult(job_health, [this, tell = std::move(done)](const Result<JobHealth>& jobs) {
    tell({load_.snapshot(now()), *jobs});
  });
}

}  // namespace tidemark
