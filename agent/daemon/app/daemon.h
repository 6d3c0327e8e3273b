#pragma once

#include <optional>

#include "base/result.h"

namespace tidemark {

// Runs the daemon on that configuration, or on the default one. It returns only if it cannot start.
Error run_daemon(std::optional<std::string> config_path);

}  // namespace tidemark
