#include "dag/slurm/slurm_timeline.h"

#include <algorithm>

namespace tidemark {

void SlurmTimeline::ended(TaskIndex task, const RunRecord& record) {
  using enum TraceEvent::Kind;
  const Amounts grant = std::move(held_.extract(task).mapped());
  if (!record.resources) return;
  // A job that was taken over began before this run did.
  const Seconds began = *record.started_at - run_.started_at;
  const Seconds from = std::max(began, Seconds());
  const Seconds to = std::max(began + *record.duration, Seconds());
  const std::string& id = run_.config(task).id;
  const auto unhappy = record.outcome == Outcome::cancelled ? cancelled : failed;
  trace_.events.insert(trace_.events.end(),
                       {{acquired, id, from, grant},
                        {TraceEvent::Kind::started, id, from},
                        {record.outcome == Outcome::success ? completed : unhappy, id, to},
                        {released, id, to, grant}});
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
