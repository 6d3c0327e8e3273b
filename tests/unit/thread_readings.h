#pragma once

#include <string>
#include <vector>

#include "model/usage.h"
#include "tidemark/types.h"

namespace tidemark::test {

// One process whose threads, numbered from 100, have each used so many cores since the start.
inline ThreadReading reading_of(const std::vector<double>& cores, double cpus = 16,
                                Seconds at = Seconds(100)) {
  ThreadReading reading{.at = at,
                        .counts_waits = true,
                        .born = cores.size(),
                        .alive = cores.size(),
                        .limits = {.affinity = cpus}};
  for (std::size_t i = 0; i < cores.size(); ++i) {
    reading.threads.push_back({.tid = 100 + static_cast<int>(i),
                               .pid = 100,
                               .name = "shard-" + std::to_string(i),
                               .program = "indexer",
                               .used = {at * cores[i]}});
    reading.total.run += at * cores[i];
  }
  return reading;
}

}  // namespace tidemark::test
