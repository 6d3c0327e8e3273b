// What a run asked of a resource pool, and got.
#pragma once

#include <optional>
#include <vector>

#include "tidemark/resources.h"

namespace tidemark {

struct PoolGrant {
  Amounts needs;
  std::vector<std::string> gpus;  // As CUDA_VISIBLE_DEVICES names them.
  std::chrono::system_clock::time_point asked_at;
  std::optional<std::chrono::system_clock::time_point> granted_at;
};

}  // namespace tidemark
