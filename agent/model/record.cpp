#include "model/record.h"

#include <fmt/core.h>

namespace tidemark {

void PoolGrant::grant_at(Moment time) {
  granted_at = time;
  wait_seconds = std::max(time - asked_at, Seconds::zero());
}

void RunRecord::end_after(Seconds elapsed) {
  duration = elapsed;
  finished_at = *started_at + elapsed;
}

std::optional<std::string> RunRecord::fail_reason() const {
  if (outcome == Outcome::success) return std::nullopt;
  if (error) return error;
  if (limit) return fmt::format("reached its {} limit", name_of(*limit));
  if (signal) return fmt::format("killed by signal {}", *signal);
  if (exit_code) return fmt::format("exited with status {}", *exit_code);
  return outcome ? unless_empty(name_of(*outcome)) : std::nullopt;
}

void redact(Resources& used, const Redactor& redactor) {
  for (ProcessRecord& process : used.top_processes)
    process.command = redactor.command_line(process.command);
}

void redact(RunRecord& record, const Redactor& redactor) {
  const auto wider = redactor.widened_for(record.command);
  const Redactor& hide = wider ? *wider : redactor;
  record.command = hide.arguments(record.command);
  if (record.error) record.error = hide(*record.error);
  if (record.resources) redact(*record.resources, hide);
}

}  // namespace tidemark
