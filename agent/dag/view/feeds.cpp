#include "dag/view/feeds.h"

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

void StatsdFeed::started(TaskIndex task, const Amounts& /*grant*/) { send(task, nullptr); }
void StatsdFeed::ended(TaskIndex task, const RunRecord& record) { send(task, &record); }

void TraceFeed::started(TaskIndex task, const Amounts& grant) {
  const Seconds time = run_.tasks[task].started;
  held_[task] = grant;
  trace_.events.push_back({TraceEvent::Kind::acquired, run_.config(task).id, time, grant});
  trace_.events.push_back({TraceEvent::Kind::started, run_.config(task).id, time});
}

void TraceFeed::ended(TaskIndex task, const RunRecord& record) {
  using enum TraceEvent::Kind;
  const Seconds time = run_.elapsed();
  const auto unhappy = record.outcome == Outcome::cancelled ? cancelled : failed;
  trace_.events.push_back(
      {record.outcome == Outcome::success ? completed : unhappy, run_.config(task).id, time});
  trace_.events.push_back(
      {released, run_.config(task).id, time, std::move(held_.extract(task).mapped())});
}

}  // namespace tidemark
