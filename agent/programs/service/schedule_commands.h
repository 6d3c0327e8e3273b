// The subcommands that preview a schedule or a configuration.
#pragma once

#include <span>

#include "base/result.h"

namespace tidemark {

Result<int> cron_command(std::span<char*> arguments);
// Permissions that would make root refuse the file are a warning here.
Result<int> config_command(std::span<char*> arguments);

}  // namespace tidemark
