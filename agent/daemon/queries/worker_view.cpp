#include "daemon/queries/worker_view.h"

#include <algorithm>

#include "measure/verdict/crew.h"
#include "model/workers_json.h"

namespace tidemark {
namespace {

constexpr Seconds kWindow{5 * 60};
constexpr Seconds kShortestWindow{30};
constexpr Seconds kTrailing{30};
constexpr Seconds kLongestLook{10 * 60};
constexpr Seconds kAbsence{60};  // After this, a look is a new one.
constexpr Seconds kAskAgainAfter{30};
constexpr Seconds kEarlyEnough{0.25};  // A poller's timer is not ours.
constexpr double kBackOff = 10;
constexpr double kIntervalsInAGap = 3;

Json table_of(const Span& span) {
  return {{"span_seconds", rounded(span.length.count(), 1e3)}, {"rows", rows_json(span)}};
}

}  // namespace

Json WorkerView::blank(const char* state) {
  return {{"state", state},
          {"first_look", false},
          {"read_at", nullptr},
          {"next_read_seconds", nullptr},
          {"workers", nullptr},
          {"since_opened", nullptr},
          {"since_start", nullptr},
          {"chart", Json::array()},
          {"processes", Json::array()},
          {"programs", Json::array()}};
}

bool WorkerView::paused() const { return looked_at_ - looking_since_ >= kLongestLook; }

bool WorkerView::look(Instant time, bool resume) {
  if (resume || time > looked_at_ + kAbsence + interval_ - kInterval) looking_since_ = time;
  looked_at_ = time;
  forget_before(time - kRetention);
  if (paused()) return false;
  return time >= (asked_at_ ? *asked_at_ + kAskAgainAfter : due_at_ - kEarlyEnough);
}

void WorkerView::forget_before(Instant time) {
  while (!chart_.empty() && chart_.front().first < time) chart_.pop_front();
  if (recent_.empty() || recent_.back().taken_at >= time) return;
  recent_.clear();
  first_.reset();
  process_cpu_.clear();
  shown_ = blank("waiting");
}

void WorkerView::take(Resources reading, Instant time, double date) {
  ThreadReading& threads = reading.thread_reading;
  const Kept* last = recent_.empty() ? nullptr : &recent_.back();
  // Counting starts afresh when another source takes over. A total that dips is no sign of that:
  // sampling misses a child once while it is being reaped.
  const bool restarted =
      last != nullptr && (reading.source != source_ || threads.at <= last->reading.at);
  source_ = reading.source;
  const bool broken =
      restarted || (last != nullptr && *asked_at_ > last->taken_at + interval_ * kIntervalsInAGap);
  shown_["processes"] = list_processes(reading.top_processes, threads.at);
  shown_["programs"] = to_json(reading.programs);
  shown_["read_at"] = date = rounded(date, 1e3);

  if (restarted) recent_.clear();
  if (recent_.empty()) first_ = threads;
  recent_.push_back({std::move(threads), time, broken});
  if (recent_.size() > 1 || broken) chart_.emplace_back(time, chart_point(date));
  while (recent_.front().taken_at < time - kWindow) recent_.pop_front();
  judge_readings();

  const Instant asked_at = *std::exchange(asked_at_, std::nullopt);
  interval_ = std::clamp((time - asked_at) * kBackOff, kInterval, kAskAgainAfter * kBackOff);
  due_at_ = asked_at + interval_;
}

Json WorkerView::chart_point(double date) const {
  const Kept& newest = recent_.back();
  if (newest.follows_a_break) return {date, nullptr, nullptr, nullptr, nullptr};
  auto from = recent_.end() - 2;
  while (from != recent_.begin() && !from->follows_a_break &&
         newest.reading.at - from->reading.at < kTrailing - kEarlyEnough)
    --from;
  const Span span = span_between(from->reading, newest.reading);
  const Crew crew(span.threads);
  const std::size_t workers = crew.workers().size();
  const auto of_a_core = [&](Seconds run) { return Json(in_percent(span.cores(run))); };
  return {date, in_percent(span.of_allocation(span.total.run)),
          in_percent(span.of_allocation(span.total.system)),
          workers > 0 ? of_a_core(crew.busiest().used.run) : Json(),
          workers > 1 ? of_a_core(crew.others_average(crew.busiest())) : Json()};
}

Json WorkerView::list_processes(const std::vector<ProcessRecord>& processes, Seconds at) {
  const auto before = std::exchange(process_cpu_, {});
  const Seconds read_before = recent_.empty() ? at : recent_.back().reading.at;
  Json list = Json::array();
  for (const ProcessRecord& process : processes) {
    Json& listed = list.emplace_back(to_json(process));
    listed.update({{"rss_bytes", nullptr}, {"cpu_percent", nullptr}});
    if (process.end) continue;
    listed["rss_bytes"] = process.rss;
    process_cpu_[{process.pid, process.start}] = process.cpu;
    if (const auto known = before.find({process.pid, process.start});
        known != before.end() && at > read_before)
      listed["cpu_percent"] =
          in_percent(std::max(process.cpu - known->second, Seconds::zero()) / (at - read_before));
    else if (process.start >= read_before)
      listed["cpu_percent"] = in_percent(part_of(process.cpu, at - process.start));
  }
  return list;
}

void WorkerView::judge_readings() {
  const ThreadReading& oldest = recent_.front().reading;
  const ThreadReading& newest = recent_.back().reading;
  const Span lifetime = span_between({}, newest);
  const bool first_look = newest.at - oldest.at < kShortestWindow;
  shown_["state"] = "reading";
  shown_["first_look"] = first_look;
  shown_["workers"] = workers_json(first_look ? lifetime : span_between(oldest, newest));
  shown_["since_opened"] =
      newest.at > first_->at ? table_of(span_between(*first_, newest)) : Json();
  shown_["since_start"] = table_of(lifetime);
}

Json WorkerView::describe() const {
  Json view = shown_;
  for (const auto& [taken_at, point] : chart_) view["chart"].push_back(point);
  const Seconds until_due = due_at_ > looked_at_ ? due_at_ - looked_at_ : Seconds(1);
  if (paused())
    view["state"] = "paused";
  else
    view["next_read_seconds"] = rounded(until_due.count(), 1e3);
  return view;
}

}  // namespace tidemark
