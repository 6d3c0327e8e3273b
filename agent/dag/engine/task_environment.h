// The variables that a task starts with.
#pragma once

#include "dag/engine/executor.h"
#include "exec/job_setting.h"

namespace tidemark {

// The launch's, over the task's `environment`, over its env_file, which is read now.
Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user);

}  // namespace tidemark
