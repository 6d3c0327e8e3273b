#pragma once

#include <span>

#include "base/result.h"

namespace tidemark {

// `agent ui`: prints a link that signs in to the dashboard.
Result<int> ui_command(std::span<char*> arguments);

}  // namespace tidemark
