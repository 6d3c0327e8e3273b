// How a command is told what it was granted.
#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "tidemark/resources.h"

namespace tidemark {

// TIDEMARK_GRANT_<RESOURCE> for each need, and CUDA_VISIBLE_DEVICES if one of them is gpu.
std::map<std::string, std::string> grant_variables(const Amounts& needs,
                                                   const std::vector<std::string>& gpus);

// The GPU of a pool with that index: the one in that place of our own CUDA_VISIBLE_DEVICES, if that
// is set. Nothing if it lists too few.
std::optional<std::string> gpu_name(std::size_t index);

// Reads "gpu=1,memory_mb=4G".
Result<Amounts> parse_needs(std::string_view text);

}  // namespace tidemark
