// Serves the threads and processes of live runs.

#include <algorithm>

#include "daemon/queries/queries.h"
#include "daemon/queries/worker_view.h"

namespace tidemark {
namespace {

// A question waits this long for the reading that it set off.
constexpr Seconds kPatienceForReading{1};
constexpr std::ptrdiff_t kMostViewsForUsers = 8;

WorkersView view_of_run(const RunHeader& header, WorkersView view) {
  view.name = header.job;
  view.run_id = header.run_id;
  view.started_at = header.started_at;
  return view;
}

Result<WorkersView> view_finished(Ledger& ledger, const WorkersQuery& query) {
  JobKey job{query.job_owner(), Origin::config, query.job};
  for (std::size_t origin = 0; origin < kEnumerators<Origin> && !ledger.jobs().contains(job);
       ++origin)
    job.origin = static_cast<Origin>(origin);
  const auto run = TRY(ledger.find_run(job, query.run));
  if (!run && query.run)
    return fail(ErrorKind::not_found, "'{}' has no run '{}'", job.name, *query.run);
  if (!run) return fail(ErrorKind::not_found, "no job '{}' has run yet", job.name);
  const auto& used = run->resources;
  WorkersView view{job.name, run->run_id, *run->started_at,
                   used || run->error ? ViewState::finished : ViewState::unmonitored};
  if (!used) return view;
  view.workers = used->workers;
  if (used->workers) view.since_start = {used->workers->span_seconds, used->workers->rows};
  view.programs = used->programs;
  for (const ProcessRecord& process : used->top_processes) view.processes.push_back({process});
  return view;
}

class LiveWorkers final : public Feature {
 public:
  explicit LiveWorkers(const Core& core) : core_(core) {
    core.router.on(op::workers, [this](const Caller&, const WorkersQuery& query,
                                       const Respond<WorkersView>& respond) {
      if (LiveRun* run = newest_live(query)) return look(*run, query.resume != 0, respond);
      core_.store.consult(
          [query](Watchdog& watchdog) { return view_finished(watchdog.store().ledger(), query); },
          respond);
    });
  }

  void run_ended(const RunHeader& /*header*/) override { forget_ended(); }

 private:
  using Key = std::pair<JobKey, std::string>;
  struct Watched {
    RunHeader header;
    WorkerView view;
    std::vector<Respond<WorkersView>> waiting;
    EventLoop::Wait patience;
    EventLoop::Wait retention;

    void answer_all() {
      patience.reset();
      if (waiting.empty()) return;
      const RawReply reply{.body = to_json(view_of_run(header, view.describe()))};
      for (const auto& respond : std::exchange(waiting, {})) respond.send(reply);
    }
  };

  [[nodiscard]] LiveRun* newest_live(const RunQuery& query) const {
    const RunHeader* newest = nullptr;
    for (const LiveRun* run : core_.runs.all()) {
      const RunHeader& header = run->header;
      if (header.owner == query.job_owner() && header.job == query.job &&
          query.run.value_or(header.run_id) == header.run_id &&
          (newest == nullptr || header.started_at > newest->started_at))
        newest = &header;
    }
    return newest != nullptr ? core_.runs.find(*newest) : nullptr;
  }

  [[nodiscard]] bool has_room_for(const Key& key) const {
    const auto is_the_owners = [&](const auto& entry) {
      return entry.first.first.owner == key.first.owner;
    };
    return is_trusted(key.first.owner) || views_.contains(key) ||
           std::ranges::count_if(views_, is_the_owners) < kMostViewsForUsers;
  }

  void look(LiveRun& run, bool resume, const Respond<WorkersView>& respond) {
    const Key key{run.header.key(), run.header.run_id};
    const auto* job =
        key.first.origin == Origin::config ? core_.jobs.find(key.first.name) : nullptr;
    if (job != nullptr && !job->config->monitoring.enabled)
      return respond(view_of_run(run.header, {.state = ViewState::unmonitored}));
    forget_ended();
    if (!has_room_for(key))
      return respond(
          fail("{} of this user's runs are being looked at already", kMostViewsForUsers));

    Watched& watched = views_[key];
    watched.header = run.header;
    watched.retention =
        core_.loop.after(WorkerView::kRetention, [this, key] { views_.erase(key); });
    watched.waiting.push_back(respond);
    const auto agent = run.agent.lock();
    const bool reading_is_due = watched.view.look(now(), resume);
    if (reading_is_due && run.peek) {
      watched.view.asked(now());
      take(key, run.peek());
    } else if (reading_is_due && agent) {
      run.on_detail = [this, key](TreeUsage used) { take(key, std::move(used)); };
      watched.view.asked(now());
      watched.patience =
          core_.loop.after(kPatienceForReading, [&watched] { watched.answer_all(); });
      agent->wake();
    } else if (!watched.patience) {
      watched.answer_all();
    }
  }

  void take(const Key& key, TreeUsage used) {
    const auto found = views_.find(key);
    if (found == views_.end() || !found->second.view.awaits_reading()) return;

    if (!is_started_by_us(key.first.origin)) redact(used, core_.runs.redactor_for(key.first));
    found->second.view.take(std::move(used), now(), wall_clock());
    found->second.answer_all();
  }

  void forget_ended() {
    std::erase_if(views_, [this](const auto& entry) {
      const Watched& watched = entry.second;
      return watched.waiting.empty() && core_.runs.find(watched.header) == nullptr;
    });
  }

  Core core_;
  std::map<Key, Watched> views_;
};

}  // namespace

std::unique_ptr<Feature> open_live_workers(const Core& core) {
  return std::make_unique<LiveWorkers>(core);
}

}  // namespace tidemark
