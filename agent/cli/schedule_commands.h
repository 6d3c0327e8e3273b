// The subcommands that preview a schedule or a configuration. Each gives its exit status.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"

namespace tidemark {

// `zone` is empty for the host's. `after` is in ISO 8601, and is now when absent.
Result<int> cron_next_command(const std::string& expression, const std::string& zone,
                              const std::optional<std::string>& after, int count);

// Permissions that would make root refuse the file are a warning here.
Result<int> config_check_command(const std::string& path);

}  // namespace tidemark
