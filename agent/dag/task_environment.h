// The variables that a task starts with.
#pragma once

#include "client/job_setting.h"
#include "dag/executor.h"

namespace tidemark {

// Ours, with the HOME, USER and LOGNAME of `user`.
Variables inherited_variables(const std::optional<User>& user);

// The launch's, over the task's `environment`, over its env_file, which is read now.
Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user);

// As exec takes them. The strings of `spare` are used again, which saves allocating each.
std::vector<std::string> environment_entries(const Variables& own, const Variables& inherited,
                                             std::vector<std::string> spare = {});

}  // namespace tidemark
