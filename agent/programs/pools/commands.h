// `agent pool`.
#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "protocol/orders.h"

namespace tidemark {

Result<int> pool_command(std::span<char*> arguments);

// Asks the batch system. What could not be read is an error within the reading.
PoolReport read_batch_pool(const BatchPoolQuery& query);

// Prints the daemon's answer to the subcommand `queues`, `list` or `fleet`.
Result<int> print_pool_table(const std::string& verb, const std::optional<std::string>& name,
                             bool as_json);

}  // namespace tidemark
