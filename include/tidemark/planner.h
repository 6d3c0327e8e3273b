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

// The search ends at the first of these, or on reaching the bound. Its time is reckoned from the
// steps that it takes and not from a clock, so the same DAG always gets the same plan.
struct SearchLimits {
  std::size_t schedules = 10000;
  Seconds time{1};
};

// The shortest plan found. It is never longer than what simulate() gives.
Checked<Plan> search_plan(const Dag& dag, const Amounts& capacities, SearchLimits limits = {});

// A plan for DispatchOptions, if one that saves 2% can be found in 1% of the expected run time.
std::optional<Plan> plan_if_it_pays(const Dag& dag, const Amounts& capacities);

}  // namespace tidemark
