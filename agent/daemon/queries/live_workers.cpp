#include "daemon/queries/live_workers.h"

#include <algorithm>
#include <map>

#include "daemon/jobs/jobs.h"
#include "daemon/jobs/runs.h"
#include "daemon/queries/worker_view.h"
#include "protocol/wire.h"

namespace tidemark {
namespace {

// A question waits this long for the reading that it set off.
constexpr Seconds kPatienceForReading{1};
constexpr std::ptrdiff_t kMostViewsForUsers = 8;

Reply view_of_run(const std::string& name, Json run_id, Json started_at, const Json& view) {
  Json reply{{"name", name}, {"run_id", std::move(run_id)}, {"started_at", std::move(started_at)}};
  reply.update(view);
  return Reply::of(reply);
}

Reply view_of_run(const RunHeader& header, const Json& view) {
  return view_of_run(header.job.name, header.run_id, iso_8601(header.started_at), view);
}

// A named run's record is whatever its owner sent.
Json view_of_record(Json& record) {
  Json& used = record["resources"];
  if (!used.is_object())
    return WorkerView::blank(record["error"].is_null() ? "unmonitored" : "finished");
  Json view = WorkerView::blank("finished");
  if (Json& workers = view["workers"] = used["workers"]; workers.is_object()) {
    Json table{{"span_seconds", workers["span_seconds"]}, {"rows", workers["rows"]}};
    view["since_start"] = std::move(table);
  }
  if (used["programs"].is_array()) view["programs"] = used["programs"];
  for (Json& process : used["top_processes"]) {
    if (!process.is_object()) continue;
    process.update({{"rss_bytes", nullptr}, {"cpu_percent", nullptr}});
    view["processes"].push_back(process);
  }
  return view;
}

Reply view_finished(Ledger& ledger, JobKey job, const std::optional<std::string>& run_id) {
  for (std::size_t origin = 0; origin < kOriginNames.size() && !ledger.jobs().contains(job);
       ++origin)
    job.origin = static_cast<Origin>(origin);
  auto runs = ledger.runs(job, Ledger::Parts::whole, 1, run_id);
  if (!runs) return Reply::refusal(Reply::unavailable, runs.error().message);
  if (runs->empty())
    return Reply::refusal(Reply::not_found,
                          run_id ? fmt::format("'{}' has no run '{}'", job.name, *run_id)
                                 : fmt::format("no job '{}' has run yet", job.name));
  Json& record = runs->front();
  const Json view = view_of_record(record);
  return view_of_run(job.name, record["run_id"], record["started_at"], view);
}

class LiveWorkers final : public Feature {
 public:
  explicit LiveWorkers(const Core& core) : core_(core) {}

  bool answer(const Caller& caller, const Json& question, const Respond& respond) override;
  void run_ended(const RunHeader& /*header*/, const Json& /*record*/) override { forget_ended(); }

 private:
  using Key = std::pair<JobKey, std::string>;
  struct Watched {
    RunHeader header;
    WorkerView view;
    std::vector<Respond> waiting;
    EventLoop::Wait patience;
    EventLoop::Wait retention;

    void answer_all() {
      patience.reset();
      if (waiting.empty()) return;
      const Reply reply = view_of_run(header, view.describe());
      for (const Respond& respond : std::exchange(waiting, {})) respond(reply);
    }
  };

  LiveRun* newest_live(const JobKey& job, const std::optional<std::string>& run_id) const;
  [[nodiscard]] bool has_room_for(const Key& key) const;
  void look(LiveRun& run, bool resume, const Respond& respond);
  void take(const Key& key, const Json& detail);
  void forget_ended();

  Core core_;
  std::map<Key, Watched> views_;
};

bool LiveWorkers::answer(const Caller& caller, const Json& question, const Respond& respond) {
  if (question.at("ask") != "workers") return false;
  const bool sees_all = is_trusted(caller.uid);
  const JobKey job{question.value("owner", sees_all ? geteuid() : caller.uid), Origin::config,
                   question.at("job")};
  std::optional<std::string> run_id;
  if (question.contains("run")) run_id = question["run"].get<std::string>();

  if (!sees_all && job.owner != caller.uid)
    respond(Reply::refusal(Reply::not_found, fmt::format("no job '{}' has run yet", job.name)));
  else if (LiveRun* run = newest_live(job, run_id))
    look(*run, question.value("resume", "0") != "0", respond);
  else
    core_.archive.ask([=](Ledger& ledger) { return view_finished(ledger, job, run_id); }, respond);
  return true;
}

LiveRun* LiveWorkers::newest_live(const JobKey& job,
                                  const std::optional<std::string>& run_id) const {
  const RunHeader* newest = nullptr;
  for (const LiveRun* run : core_.runs.all()) {
    const RunHeader& header = run->header;
    if (header.job.owner == job.owner && header.job.name == job.name &&
        run_id.value_or(header.run_id) == header.run_id &&
        (newest == nullptr || header.started_at > newest->started_at))
      newest = &header;
  }
  return newest != nullptr ? core_.runs.find(*newest) : nullptr;
}

bool LiveWorkers::has_room_for(const Key& key) const {
  const auto is_the_owners = [&](const auto& entry) {
    return entry.first.first.owner == key.first.owner;
  };
  return is_trusted(key.first.owner) || views_.contains(key) ||
         std::ranges::count_if(views_, is_the_owners) < kMostViewsForUsers;
}

void LiveWorkers::look(LiveRun& run, bool resume, const Respond& respond) {
  const Key key{run.header.job, run.header.run_id};
  const auto* job = key.first.origin == Origin::config ? core_.jobs.find(key.first.name) : nullptr;
  if (job != nullptr && !job->config->monitoring.enabled)
    return respond(view_of_run(run.header, WorkerView::blank("unmonitored")));
  forget_ended();
  if (!has_room_for(key))
    return respond(Reply::refusal(
        Reply::unavailable,
        fmt::format("{} of this user's runs are being looked at already", kMostViewsForUsers)));

  Watched& watched = views_[key];
  watched.header = run.header;
  watched.retention = core_.loop.after(WorkerView::kRetention, [this, key] { views_.erase(key); });
  watched.waiting.push_back(respond);
  const auto agent = run.agent.lock();
  const bool reading_is_due = watched.view.look(now(), resume);
  if (reading_is_due && run.peek) {
    watched.view.asked(now());
    take(key, encode(run.peek()));
  } else if (reading_is_due && agent) {
    run.on_detail = [this, key](const Json& detail) { take(key, detail); };
    watched.view.asked(now());
    watched.patience = core_.loop.after(kPatienceForReading, [&watched] { watched.answer_all(); });
    agent->send({{"tell", "look"}});
  } else if (!watched.patience) {
    watched.answer_all();
  }
}

void LiveWorkers::take(const Key& key, const Json& detail) {
  const auto found = views_.find(key);
  if (found == views_.end() || !found->second.view.awaits_reading()) return;
  auto used = decode<Resources>(detail);
  if (!is_started_by_us(key.first.origin)) core_.runs.redactor_for(key.first).hide_in(used);
  found->second.view.take(std::move(used), now(), unix_time(std::chrono::system_clock::now()));
  found->second.answer_all();
}

void LiveWorkers::forget_ended() {
  std::erase_if(views_, [this](const auto& entry) {
    const Watched& watched = entry.second;
    return watched.waiting.empty() && core_.runs.find(watched.header) == nullptr;
  });
}

}  // namespace

std::unique_ptr<Feature> open_live_workers(const Core& core) {
  return std::make_unique<LiveWorkers>(core);
}

}  // namespace tidemark
