#include "daemon/queries/watchdog_queries.h"

#include "daemon/jobs/runs.h"
#include "daemon/store_thread.h"
#include "daemon/watchdog/views.h"

namespace tidemark {
namespace {

// Time for the named runs that outlived the last daemon to make themselves known.
constexpr Seconds kBeforeFirstCheck{3};
constexpr std::size_t kMostAlertsListed = 1000;

Watchdog::LiveSizes live_sizes(const Runs& runs) {
  Watchdog::LiveSizes sizes;
  for (const LiveRun* run : runs.all()) {
    if (!run->latest) continue;
    Bytes peak = run->latest->peaks.memory;
    for (const SeriesPoint& point : run->series.points()) peak = std::max(peak, point.max_memory);
    sizes[{run->header.job, run->header.run_id}] = {
        run->latest->at.count(), run->latest->cpu.count(), static_cast<double>(peak)};
  }
  return sizes;
}

class Watching final : public Feature {
 public:
  explicit Watching(const Core& core)
      : loop_(core.loop), archive_(core.archive), runs_(core.runs) {}

  void configure(const Config& config) override {
    expected_.clear();
    for (const auto& [owner, job] : config.watched)
      if (job->watch.expect) expected_[{owner, job->name}] = *job->watch.expect;
    if (std::exchange(interval_, config.check_every) != config.check_every)
      check_after(std::min(interval_, kBeforeFirstCheck));
  }

  bool answer(const Caller& caller, const Json& question, const Respond& respond) override {
    const Json& verb = question.at("ask");
    if (verb == "expect")
      respond(expected_of(caller.uid, question.at("job")));
    else if (verb == "alerts")
      list(caller.uid, question, respond);
    else if (verb == "silence" || verb == "unsilence" || verb == "accept" || verb == "forget")
      change(caller.uid, question, respond);
    else if (verb == "check" && is_trusted(caller.uid))
      check(respond);
    else if (verb == "check")
      respond(Reply::of(Json::object()));  // It comes soon enough.
    else
      return false;
    return true;
  }

 private:
  void check_after(Seconds delay) {
    next_check_ = loop_.after(delay, [this] {
      check([](const Reply&) {});
      check_after(interval_);
    });
  }

  // On the loop, since a command waits for this before it starts.
  [[nodiscard]] Reply expected_of(uid_t owner, const std::string& name) const {
    const auto found = expected_.find({owner, name});
    return {.body = found != expected_.end() ? found->second : ""};
  }

  void check(const Respond& respond) {
    archive_.change(
        [live = live_sizes(runs_)](Watchdog& watchdog) {
          watchdog.check(live);
          return Reply::of(Json::object());
        },
        respond);
  }

  void list(uid_t caller, const Json& question, const Respond& respond) {
    AlertFilter filter;
    if (question.contains("owner")) filter.owner = question["owner"].get<uid_t>();
    if (question.contains("job")) filter.job = question["job"].get<std::string>();
    filter.limit = std::min(question.value("limit", filter.limit), kMostAlertsListed);
    if (!is_trusted(caller)) filter.owner = caller;
    archive_.consult(
        [filter](Watchdog& watchdog) {
          auto alerts = describe_alerts(watchdog, filter);
          if (!alerts) return Reply::from(tl::unexpected(alerts.error()), Reply::unavailable);
          return Reply{.body = std::move(*alerts).release()};
        },
        respond);
  }

  void change(uid_t caller, const Json& question, const Respond& respond) {
    const uid_t owner = question.value("owner", is_trusted(caller) ? geteuid() : caller);
    if (!is_trusted(caller) && owner != caller)
      return respond(Reply::refusal(Reply::forbidden, "you can change only your own jobs"));
    archive_.change(
        [owner, question](Watchdog& watchdog) {
          const auto answer = answer_change(watchdog, owner, question);
          if (answer && question["ask"] == "unsilence") watchdog.check();
          return Reply::from(answer, Reply::unavailable);
        },
        respond);
  }

  EventLoop& loop_;
  Archive& archive_;
  const Runs& runs_;
  std::map<std::pair<uid_t, std::string>, std::string> expected_;
  Seconds interval_{};
  EventLoop::Wait next_check_;
};

}  // namespace

std::unique_ptr<Feature> open_watching(const Core& core) {
  return std::make_unique<Watching>(core);
}

}  // namespace tidemark
