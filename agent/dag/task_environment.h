// The variables that a task starts with.
#pragma once

#include "client/job_setting.h"
#include "dag/executor.h"

namespace tidemark {

// The launch's, over the task's `environment`, over its env_file, which is read now.
Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user);

}  // namespace tidemark
