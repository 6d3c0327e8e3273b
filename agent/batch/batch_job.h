#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/result.h"
#include "model/json.h"

namespace tidemark {

// One job of a queue, as it stands: a worker record of docs/batch-pools.md.
struct QueueWorker {
  using Time = std::chrono::system_clock::time_point;

  std::string queue;
  std::string id;
  Time submitted_at;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  std::string status;  // How it ended.
  std::string node;
  Json pool_sample;

  // Anyone may have written the record.
  static Result<QueueWorker> from(const Json& record);
  [[nodiscard]] Json record() const;
};

// ISO 8601 or Unix seconds, in the field of that name. Null is no time.
Result<std::optional<QueueWorker::Time>> time_in(const Json& record, const char* name);
// One line of text, or a whole number. Null is empty.
Result<std::string> short_text(const Json& value, const char* name);

}  // namespace tidemark
