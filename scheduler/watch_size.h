#pragma once

#include "tidemark/watch.h"

namespace tidemark {

// How a successful run is too slow, too short or too large, by the rules or else by its
// forerunners.
std::vector<Symptom> judge_size(const RunSize& run, const WatchRules& rules,
                                std::span<const RunSize> baseline);

}  // namespace tidemark
