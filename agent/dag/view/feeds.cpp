#include "dag/view/feeds.h"

#include <algorithm>

#include "dag/view/formats.h"
#include "gateway/statsd/statsd.h"

namespace tidemark {

void RunDocumentFeed::write() {
  std::ignore = write_document(run_, [this](std::string_view piece) {
    writer_.write(to_.get(), std::string(piece));
    return Status();
  });
  // The estimate and the reasons for waiting change by themselves.
  stale_at_ = now() + Seconds(run_.dispatcher.count(TaskState::admitted) > 0 ? 1 : 10);
}

void RunDocumentFeed::update() {
  if (now() >= stale_at_ && !run_.dispatcher.finished())
    pacer_.if_due([this] {
      if (writer_.backlog() == 0) write();
    });
}

void RunDocumentFeed::finished() {
  write();
  std::ignore = writer_.drain();
}

void StatsdFeed::send(TaskIndex task, const RunRecord* record) {
  const auto& sink = run_.config(task).options->statsd;
  if (!sink) return;
  const std::string prefix = sink->prefix + '.' + run_.config(task).id;
  const auto sent =
      send_datagram(*sink, record != nullptr ? statsd_stop(prefix, *record) : statsd_start(prefix));
  if (!sent) run_.note("statsd: " + sent.error().message);
}

void TraceFeed::add_start(TaskIndex task, Seconds time) {
  const std::string& id = run_.config(task).id;
  trace_.events.push_back({TraceEvent::Kind::acquired, id, time, held_[task]});
  trace_.events.push_back({TraceEvent::Kind::started, id, time});
}

void TraceFeed::add_end(TaskIndex task, const RunRecord& record, Seconds time) {
  using enum TraceEvent::Kind;
  const std::string& id = run_.config(task).id;
  const auto unhappy = record.outcome == Outcome::cancelled ? cancelled : failed;
  trace_.events.push_back({record.outcome == Outcome::success ? completed : unhappy, id, time});
  trace_.events.push_back({released, id, time, std::move(held_.extract(task).mapped())});
}

void TraceFeed::started(TaskIndex task, const Amounts& grant) {
  held_[task] = grant;
  add_start(task, run_.tasks[task].started);
}

void TraceFeed::ended(TaskIndex task, const RunRecord& record) {
  add_end(task, record, run_.elapsed());
}

void SlurmTimeline::ended(TaskIndex task, const RunRecord& record) {
  if (!record.resources) return;
  // A job that was taken over began before this run did.
  const Seconds began = *record.started_at - run_.started_at;
  add_start(task, std::max(began, Seconds()));
  add_end(task, record, std::max(began + *record.duration, Seconds()));
}

void SlurmTimeline::finished() {
  std::ranges::stable_sort(trace_.events, {}, &TraceEvent::at);
  run_.timeline = GrantTimeline(run_.workload.config.pool);
  for (const TraceEvent& event : trace_.events)
    if (!event.resources.empty())
      run_.timeline.add(event.at, event.resources,
                        event.kind == TraceEvent::Kind::acquired ? 1 : -1);
}

}  // namespace tidemark
