// Searches for a schedule shorter than the one that dispatch by bottom level gives.
#pragma once

#include <cstdint>
#include <optional>

#include "tidemark/dispatcher.h"

namespace tidemark {

// What the dispatcher would do if every task succeeded and took exactly its cost.
Checked<Plan> simulate(const Dag& dag, const Amounts& capacities, DispatchOptions options = {});

// No schedule is shorter than this: the longest path, or the work of the busiest resource.
Seconds makespan_bound(const Dag& dag, const Amounts& capacities);

}  // namespace tidemark
