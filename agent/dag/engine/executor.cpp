#include "dag/engine/executor.h"

#include "exec/user.h"

namespace tidemark {

Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user) {
  const JobConfig& job = *launch.config->options;
  Variables own = launch.variables;
  own.merge(job.environment.variables());
  Variables from_file = TRY(read_env_file(job.env_file, user));
  if (launch.redactor != nullptr) launch.redactor->add_variables(from_file);
  own.merge(from_file);
  return own;
}

RunRecord unstarted_record(const TaskConfig& task, const Error& error) {
  RunRecord record{.command = task.command,
                   .outcome = Outcome::failure,
                   .error = error.message,
                   .started_at = wall_clock()};
  record.end_after(Seconds());
  return record;
}

}  // namespace tidemark
