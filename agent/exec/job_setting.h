// As whom a job or a DAG's task runs, and with what variables.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "exec/user.h"

namespace tidemark {

// Either name may be empty. Gives nothing if there is no one to become.
Result<std::optional<User>> find_identity(const std::string& user, const std::string& group);

// It is read with the rights of `user`. An empty path has no variables.
Result<Variables> read_env_file(const std::string& path, const std::optional<User>& user);

}  // namespace tidemark
