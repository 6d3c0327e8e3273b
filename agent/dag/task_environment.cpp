#include "dag/task_environment.h"

namespace tidemark {

Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user) {
  const JobConfig& job = *launch.config->options;
  Variables own = launch.variables;
  own.insert(job.environment.begin(), job.environment.end());
  own.merge(TRY(read_env_file(job.env_file, user)));
  return own;
}

}  // namespace tidemark
