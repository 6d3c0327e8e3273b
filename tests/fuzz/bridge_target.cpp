#include "config/text/words.h"
#include "daemon/bridge/bodies.h"
#include "fuzz/targets.h"

namespace tidemark::fuzz {

// The body of a sync, or of a run's opening or closing.
void bridge_reports(std::string_view input) {
  const Moment moment(Seconds(1.8e9));
  const auto body = json_in(input);
  if (!body || !body->is_object()) return;

  if (const auto sync = SyncRequest::read(*body, moment); accepted(sync))
    for (const SyncedJob& job : sync->jobs) {
      require(check_job_name(job.name).has_value());
      require(read_declaration(job.declaration, {}).has_value());
      require(is_printable(job.why_unscheduled) && is_printable(job.disputed));
    }

  if (const auto open = RunReport::read_open(*body, moment); accepted(open))
    require(RunStart::of(open->start.as_open("run")).firing == open->start.firing);

  if (const auto close = RunReport::read_close(*body, nullptr, moment); accepted(close)) {
    const Run record = reported_record("run", close->start, close->end);
    require(from_json<Run>(to_json(record)).has_value());
    require(record.duration.value_or(Seconds()) >= Seconds::zero());
  }
}

}  // namespace tidemark::fuzz
