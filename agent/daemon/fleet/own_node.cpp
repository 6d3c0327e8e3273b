#include "daemon/fleet/own_node.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/store_thread.h"
#include "daemon/watchdog/watchdog.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostProblems = 20;

std::string own_host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

Json job_health(const Watchdog& watchdog) {
  Count total = 0;
  Count running = 0;
  Count paused = 0;
  Count failing = 0;
  Count alerting = 0;
  Json problems = Json::array();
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
    problems.push_back({{"name", key.name}, {"problem", name_of(problem)}});
  }
  return {{"total", total},     {"running", running},   {"paused", paused},
          {"failing", failing}, {"alerting", alerting}, {"problems", problems}};
}

}  // namespace

OwnNode::OwnNode(const Core& core)
    : archive_(core.archive), host_(own_host_name()), load_({.host_name = host_}, now()) {}

void OwnNode::describe(std::function<void(Json)> done) {
  archive_.consult([](const Watchdog& watchdog) { return Reply::of(job_health(watchdog)); },
                   [this, tell = std::move(done)](const Reply& jobs) {
                     Json load = load_.snapshot(now());
                     load.erase("daemon");
                     tell({{"node", load}, {"jobs", Json::parse(jobs.body)}});
                   });
}

}  // namespace tidemark
