#include "dag/task_environment.h"

#include <unistd.h>

#include <cstring>

namespace tidemark {

Variables inherited_variables(const std::optional<User>& user) {
  Variables variables;
  if (user) variables = {{"HOME", user->home}, {"USER", user->name}, {"LOGNAME", user->name}};
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const char* equals = std::strchr(*entry, '='))
      variables.emplace(std::string(*entry, equals - *entry), equals + 1);
  return variables;
}

Result<Variables> own_variables(const Launch& launch, const std::optional<User>& user) {
  const JobConfig& job = *launch.config->options;
  Variables own = launch.variables;
  own.insert(job.environment.begin(), job.environment.end());
  own.merge(TRY(read_env_file(job.env_file, user)));
  return own;
}

std::vector<std::string> environment_entries(const Variables& own, const Variables& inherited,
                                             std::vector<std::string> spare) {
  std::vector<std::string> entries = std::move(spare);
  entries.resize(own.size() + inherited.size());
  std::size_t count = 0;
  const auto add = [&](const std::string& name, const std::string& value) {
    entries[count++].assign(name).append("=").append(value);
  };
  for (const auto& [name, value] : own) add(name, value);
  for (const auto& [name, value] : inherited)
    if (!own.contains(name)) add(name, value);
  entries.resize(count);
  return entries;
}

}  // namespace tidemark
