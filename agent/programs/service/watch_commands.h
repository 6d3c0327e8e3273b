// The watchdog on the command line. Each asks the daemon or, with none, uses the local ledger.
#pragma once

#include <span>

#include "base/result.h"

namespace tidemark {

Result<int> check_command(std::span<char*> arguments);
Result<int> alerts_command(std::span<char*> arguments);
// `silence`, `unsilence`, `accept` and `forget`.
Result<int> change_command(std::span<char*> arguments);

}  // namespace tidemark
