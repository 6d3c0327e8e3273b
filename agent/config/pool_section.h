#pragma once

#include "config/values.h"

namespace tidemark {

// A map of resources to whole numbers. memory_mb may also be a size, such as 4G.
Status read_amounts(const YamlNode& node, PoolAmounts& amounts);

// Adds cpu_slots and memory_mb where they are missing: the CPUs, and 90% of the memory, that the
// host or this process's cgroup allows.
PoolAmounts with_host_defaults(PoolAmounts pool);

}  // namespace tidemark
