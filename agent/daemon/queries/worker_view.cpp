#include "daemon/queries/worker_view.h"

#include <algorithm>

#include "measure/verdict/breakdown.h"
#include "measure/verdict/crew.h"
#include "measure/verdict/span.h"

namespace tidemark {
namespace {

constexpr Seconds kWindow{5 * 60};
constexpr Seconds kShortestWindow{30};
constexpr Seconds kTrailing{30};
constexpr Seconds kLongestLook{10 * 60};
constexpr Seconds kAbsence{60};  // After so long with no look, kLongestLook starts afresh.
constexpr Seconds kAskAgainAfter{30};
constexpr Seconds kEarlyEnough{0.25};  // A poll may come this early, and still set off a reading.
constexpr double kBackOff = 10;
constexpr double kIntervalsInAGap = 3;

CpuTable table_of(const Span& span) { return {span.length, break_down(span)}; }

}  // namespace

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
  shown_ = {};
}

void WorkerView::take(TreeUsage reading, Instant time, Moment date) {
  ThreadReading& threads = reading.thread_reading;
  const Kept* last = recent_.empty() ? nullptr : &recent_.back();
  // Counting starts afresh when another source takes over. A total that dips is no sign of that:
  // sampling misses a child once while it is being reaped.
  const bool restarted =
      last != nullptr && (reading.source != source_ || threads.at <= last->reading.at);
  source_ = reading.source;
  const bool broken =
      restarted || (last != nullptr && *asked_at_ > last->taken_at + interval_ * kIntervalsInAGap);
  shown_.processes = list_processes(reading);
  shown_.programs = std::move(reading.programs);
  date = std::chrono::round<std::chrono::milliseconds>(date);
  shown_.read_at = unix_time(date);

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

WorkerPoint WorkerView::chart_point(Moment date) const {
  const Kept& newest = recent_.back();
  if (newest.follows_a_break) return {date};
  auto from = recent_.end() - 2;
  while (from != recent_.begin() && !from->follows_a_break &&
         newest.reading.at - from->reading.at < kTrailing - kEarlyEnough)
    --from;
  const Span span = span_between(from->reading, newest.reading);
  const Crew crew(span.threads);
  const std::size_t workers = crew.workers().size();
  const auto of_a_core = [&](Seconds run) { return std::optional(in_percent(span.cores(run))); };
  return {date, in_percent(span.of_allocation(span.total.run)),
          in_percent(span.of_allocation(span.total.system)),
          workers > 0 ? of_a_core(crew.busiest().used.run) : std::nullopt,
          workers > 1 ? of_a_core(crew.others_average(crew.busiest())) : std::nullopt};
}

std::vector<LiveProcess> WorkerView::list_processes(const TreeUsage& reading) {
  const Seconds at = reading.thread_reading.at;
  const auto before = std::exchange(process_cpu_, {});
  const Seconds read_before = recent_.empty() ? at : recent_.back().reading.at;
  std::map<Count, std::optional<Bytes>> resident;
  for (const auto [id, bytes] : reading.resident) resident[id] = bytes;
  std::vector<LiveProcess> list;
  for (const ProcessRecord& process : reading.top_processes) {
    LiveProcess& listed = list.emplace_back(LiveProcess{process, resident[process.id]});
    if (process.end_seconds) continue;
    const std::pair key(process.pid, process.start_seconds);
    process_cpu_[key] = process.cpu_seconds;
    if (const auto known = before.find(key); known != before.end() && at > read_before)
      listed.cpu_percent = in_percent(
          std::max(process.cpu_seconds - known->second, Seconds::zero()) / (at - read_before));
    else if (process.start_seconds >= read_before)
      listed.cpu_percent = in_percent(part_of(process.cpu_seconds, at - process.start_seconds));
  }
  return list;
}

void WorkerView::judge_readings() {
  const ThreadReading& oldest = recent_.front().reading;
  const ThreadReading& newest = recent_.back().reading;
  const Span lifetime = span_between({}, newest);
  const bool first_look = newest.at - oldest.at < kShortestWindow;
  shown_.state = ViewState::reading;
  shown_.first_look = first_look;
  shown_.workers = describe_workers(first_look ? lifetime : span_between(oldest, newest));
  shown_.since_opened = newest.at > first_->at
                            ? std::optional(table_of(span_between(*first_, newest)))
                            : std::nullopt;
  shown_.since_start = table_of(lifetime);
}

WorkersView WorkerView::describe() const {
  WorkersView view = shown_;
  for (const auto& [taken_at, point] : chart_) view.chart.push_back(point);
  if (paused())
    view.state = ViewState::paused;
  else
    view.next_read_seconds = due_at_ > looked_at_ ? due_at_ - looked_at_ : Seconds(1);
  return view;
}

}  // namespace tidemark
