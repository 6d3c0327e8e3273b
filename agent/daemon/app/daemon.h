#pragma once

#include <span>

#include "base/result.h"

namespace tidemark {

// `agent daemon`. It returns only if it cannot start.
Result<int> daemon_command(std::span<char*> arguments);

}  // namespace tidemark
