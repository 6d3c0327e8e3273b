#include "dag/slurm/slurm_record.h"

#include <algorithm>

namespace tidemark {
namespace {

template <typename Value>
std::optional<Value> nullable_at(const Json& object, const char* key) {
  const Json& value = object.at(key);
  return value.is_null() ? std::nullopt : std::optional(value.get<Value>());
}

Resources totals_in(const Json& json) {
  Resources used{.source = json.at("source"), .inexact_reasons = json.at("inexact_reasons")};
  used.cpu_user = Seconds(json.at("cpu_user_seconds").get<double>());
  used.cpu_system = Seconds(json.at("cpu_system_seconds").get<double>());
  used.max_memory = json.at("max_memory_bytes");
  used.max_rss = json.at("max_rss_bytes");
  used.suggested_memory = json.at("suggested_memory_bytes");
  used.processes = json.at("processes");
  used.oom_kills = nullable_at<Count>(json, "oom_kills");
  return used;
}

// Throws unless all is there.
RunRecord summary_in(const Json& json) {
  RunRecord record{.command = json.at("command"),
                   .outcome = json.at("outcome") == "success" ? Outcome::success : Outcome::failure,
                   .exit_code = nullable_at<int>(json, "exit_code"),
                   .signal = nullable_at<int>(json, "signal"),
                   .error = nullable_at<std::string>(json, "error"),
                   .started_at = parse_iso_8601(json.at("started_at")).value(),
                   .duration = Seconds(json.at("duration").get<double>())};
  if (json.at("outcome") == "timeout") record.outcome = Outcome::timeout;
  if (json.at("limit") == "timeout") record.limit = Limit::timeout;
  if (json.at("limit") == "max_memory") record.limit = Limit::max_memory;
  if (json.at("resources").is_object()) record.resources = totals_in(json.at("resources"));
  return record;
}

}  // namespace

SlurmRecord::SlurmRecord(const TaskConfig& task, std::string_view written) {
  try {
    whole_ = is_modest(written) ? Json::parse(written) : Json();
    summary_ = summary_in(whole_);
    came_back_ = true;
  } catch (const std::exception&) {
    summary_ = {.command = task.command,
                .outcome = Outcome::failure,
                .started_at = std::chrono::system_clock::now()};
    whole_ = to_json(summary_);
  }
}

void SlurmRecord::heed(const SlurmListing& job, std::string_view slurms_words) {
  // Where Slurm polls memory and has no cgroups, the job is only FAILED or CANCELLED.
  const bool was_polled_out =
      job.state != "COMPLETED" &&
      slurms_words.find("Exceeded job memory limit") != std::string_view::npos;
  if (job.state == "OUT_OF_MEMORY" || was_polled_out) {
    summary_.limit = Limit::max_memory;
    overrule(Outcome::failure, fmt::format("Slurm job {} ran out of memory", job.id));
  } else if (job.state == "TIMEOUT" || job.state == "DEADLINE") {
    summary_.limit = Limit::timeout;
    overrule(Outcome::timeout, fmt::format("Slurm job {} reached its time limit", job.id));
  } else if (job.state == "CANCELLED") {
    overrule(Outcome::cancelled, fmt::format("Slurm job {} was cancelled", job.id));
  } else if (!came_back_) {
    overrule(Outcome::failure,
             fmt::format("Slurm job {} left no record: its node must have the working folder, "
                         "the state folder and --slurm-agent",
                         job.id));
  }
}

void SlurmRecord::overrule(Outcome outcome, std::optional<std::string> error) {
  summary_.outcome = outcome;
  summary_.error = std::move(error);
}

std::string SlurmRecord::text(std::chrono::system_clock::time_point submitted_at,
                              const SlurmPlace& place, const Json& pool_sample) const {
  const auto or_null = [](const std::string& word) { return word.empty() ? Json() : Json(word); };
  Json record = whole_;
  const Json verdict = to_json(summary_);
  for (const char* key : {"outcome", "limit", "error"}) record[key] = verdict.at(key);
  if (!came_back_)
    for (const char* unknown : {"started_at", "finished_at", "duration"}) record[unknown] = nullptr;
  record["submitted_at"] = iso_8601(submitted_at);
  record["batch_job"] = or_null(place.job_id);
  record["node"] = or_null(place.node);
  record["queue"] = or_null(place.partition.empty() ? "" : "slurm-" + place.partition);
  record["pool_sample"] = pool_sample;
  return dump(record);
}

}  // namespace tidemark
