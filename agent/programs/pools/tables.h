// The daemon's queues, batch pools and fleet, as tables.
#pragma once

#include <optional>

#include "base/result.h"

namespace tidemark {

// Prints the daemon's answer to the subcommand `queues`, `list` or `fleet`.
Result<int> print_pool_table(const std::string& verb, const std::optional<std::string>& name,
                             bool as_json);

}  // namespace tidemark
