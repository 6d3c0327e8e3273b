#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "model/json.h"

namespace tidemark {

Result<int> pool_command(std::span<char*> arguments);

// Reads the daemon's order on stdin, gives up root, and prints {"record"}, {} or {"error"}.
Result<int> run_errand();

struct BatchPoolQuery {
  std::string pool;
  bool slurm = false;
  std::string collector;
  Seconds timeout{60};

  // {pool, collected_at, reading}
  [[nodiscard]] Json collect() const;
};

}  // namespace tidemark
