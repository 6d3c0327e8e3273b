#pragma once

#include "daemon/watchdog/watched_job.h"

namespace tidemark {

// The declaration's schedule, and its options on top of `defaults`.
Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults);

}  // namespace tidemark
