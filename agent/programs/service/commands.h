// The subcommands of tidemark-service. Each parses its own arguments, the first of which is its
// name, and gives the exit status.
#pragma once

#include <span>

#include "base/result.h"

namespace tidemark {

Result<int> cron_command(std::span<char*> arguments);
// Permissions that would make root refuse the file are a warning here.
Result<int> config_command(std::span<char*> arguments);

// These three ask the daemon or, with none, use the local ledger.
Result<int> check_command(std::span<char*> arguments);
Result<int> alerts_command(std::span<char*> arguments);
// `silence`, `unsilence`, `accept` and `forget`.
Result<int> change_command(std::span<char*> arguments);

Result<int> dag_command(std::span<char*> arguments);

}  // namespace tidemark
