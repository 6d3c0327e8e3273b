// The handlers of the operations that the watchdog answers.

#include "daemon/queries/queries.h"

namespace tidemark {
namespace {

// Time for the named runs that outlived the last daemon to make themselves known.
constexpr Seconds kBeforeFirstCheck{3};

Watchdog::LiveSizes live_sizes(const Runs& runs) {
  Watchdog::LiveSizes sizes;
  for (const LiveRun* run : runs.all()) {
    if (!run->latest) continue;
    Bytes peak = run->latest->peaks.memory;
    for (const SeriesPoint& point : run->series.points()) peak = std::max(peak, point.max_memory);
    sizes[{run->header.key(), run->header.run_id}] = {
        run->latest->at.count(), run->latest->cpu.count(), static_cast<double>(peak)};
  }
  return sizes;
}

class WatchdogQueries final : public Feature {
 public:
  explicit WatchdogQueries(const Core& core) : core_(core) {
    core.router.on(op::alerts, [this](const Caller&, const AlertQuery& query,
                                      const Respond<AlertList>& respond) {
      core_.store.consult([query](Watchdog& watchdog) { return list_alerts(watchdog, query); },
                          respond);
    });
    on_change(op::silence, silence_job);
    on_change(op::accept, accept_level);
    on_change(op::forget, forget_job);
    on_change(op::unsilence, [](Watchdog& watchdog, const JobQuery& query) {
      auto change = unsilence_job(watchdog, query);
      if (change) watchdog.check();  // What was held back is told at once.
      return change;
    });
    // This is answered on the loop, since a command waits for it before it starts.
    core.router.on(op::expect, [this](const Caller&, const JobQuery& query) {
      const auto found = expected_.find({query.job_owner(), query.job});
      return PlainText{found != expected_.end() ? found->second : ""};
    });
    core.router.on(op::check,
                   [this](const Caller& caller, Nothing, const Respond<Nothing>& respond) {
                     is_trusted(caller.uid) ? check(respond) : respond(Nothing());
                   });
  }

  void configure(const Config& config) override {
    expected_.clear();
    for (const auto& [owner, job] : config.watched)
      if (job->watch.expect) expected_[{owner, job->name}] = *job->watch.expect;
    if (std::exchange(interval_, config.check_every) != config.check_every)
      check_after(std::min(interval_, kBeforeFirstCheck));
  }

 private:
  template <typename Request, typename Change>
  void on_change(const Operation<Request, JobChange>& operation, Change change) {
    core_.router.on(operation, [this, change](const Caller&, const Request& request,
                                              const Respond<JobChange>& respond) {
      core_.store.change(
          [change, request](Watchdog& watchdog) { return change(watchdog, request); }, respond);
    });
  }

  void check_after(Seconds delay) {
    next_check_ = core_.loop.after(delay, [this] {
      check({});
      check_after(interval_);
    });
  }

  void check(const Respond<Nothing>& respond) const {
    core_.store.change(
        [live = live_sizes(core_.runs)](Watchdog& watchdog) {
          watchdog.check(live);
          return Result<Nothing>();
        },
        respond);
  }

  Core core_;
  std::map<std::pair<uid_t, std::string>, std::string> expected_;
  Seconds interval_{};
  EventLoop::Wait next_check_;
};

}  // namespace

std::unique_ptr<Feature> open_watchdog_queries(const Core& core) {
  return std::make_unique<WatchdogQueries>(core);
}

}  // namespace tidemark
