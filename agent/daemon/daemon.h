#pragma once

#include <optional>
#include <string>

#include "base/result.h"

namespace tidemark {

// Runs until SIGTERM or SIGINT, and then exits the process; jobs that are running go on.
// Returns only if it cannot start. With no path it uses the default file, if there is one.
Status run_daemon(const std::optional<std::string>& config_path);

}  // namespace tidemark
