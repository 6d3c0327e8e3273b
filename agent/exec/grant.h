// How a command is told what it was granted.
#pragma once

#include "base/result.h"
#include "base/text.h"
#include "tidemark/resources.h"

namespace tidemark {

// TIDEMARK_GRANT_<RESOURCE> for each need, and CUDA_VISIBLE_DEVICES if one of them is gpu.
Variables grant_variables(const Amounts& needs, const std::vector<std::string>& gpus);

// Names the pool's GPU number `index`. If our own CUDA_VISIBLE_DEVICES is set, the name is its
// entry in that place, or nothing if it lists too few.
std::optional<std::string> gpu_name(std::size_t index);

}  // namespace tidemark
