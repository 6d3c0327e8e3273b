#include "batch/batch_job.h"

#include "config/text/lines.h"
#include "model/json_field.h"

namespace tidemark {

Result<std::optional<QueueWorker::Time>> time_in(const Json& record, const char* name) {
  const Json& value = json_field(record, name);
  if (value.is_null()) return std::nullopt;
  if (value.is_number() && value > 0 && value < UINT32_MAX)
    return QueueWorker::Time(
        std::chrono::round<std::chrono::microseconds>(Seconds(value.get<double>())));
  if (const auto time = value.is_string() ? parse_iso_8601(value) : std::nullopt) return time;
  return fail("{} must be Unix seconds, or a time with its zone like 2027-01-31T04:00:00Z", name);
}

Result<std::string> short_text(const Json& value, const char* name) {
  constexpr std::size_t kLongest = 256;
  if (value.is_null()) return std::string();
  if (value.is_number_integer()) return value.dump();
  const auto* text = value.get_ptr<const std::string*>();
  if (text == nullptr || text->size() > kLongest || has_control_characters(*text))
    return fail("{} must be one line of up to {} bytes", name, kLongest);
  return *text;
}

Result<QueueWorker> QueueWorker::from(const Json& record) {
  QueueWorker worker;
  worker.queue = TRY(short_text(json_field(record, "queue"), "queue"));
  worker.id = TRY(short_text(json_field(record, "id"), "id"));
  const auto submitted = TRY(time_in(record, "submitted_at"));
  if (worker.queue.empty() || worker.id.empty() || !submitted)
    return fail("queue, id and submitted_at are required");
  worker.submitted_at = *submitted;
  worker.started_at = TRY(time_in(record, "started_at"));
  worker.finished_at = TRY(time_in(record, "finished_at"));
  worker.status = TRY(short_text(json_field(record, "status"), "status"));
  worker.node = TRY(short_text(json_field(record, "node"), "node"));
  worker.pool_sample = json_field(record, "pool_sample");
  return worker;
}

Json QueueWorker::record() const {
  const auto written = [](std::optional<Time> time) {
    return time ? Json(iso_8601(*time)) : Json();
  };
  return {{"queue", queue},
          {"id", id},
          {"submitted_at", written(submitted_at)},
          {"started_at", written(started_at)},
          {"finished_at", written(finished_at)},
          {"status", status},
          {"node", node},
          {"pool_sample", pool_sample}};
}

}  // namespace tidemark
