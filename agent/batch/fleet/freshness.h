// How old something is, in figures and in words. Each gives {state, age_seconds, message}.
#pragma once

#include "batch/fleet/host_report.h"

namespace tidemark {

// After how many seconds a part is stale.
double life_of(const ReportPart& part);

// `done` is what happened then, as in "read" or "last heard from".
Json freshness(std::string_view done, double since, double life, double now);
Json freshness(const ReportPart& part, double now);
Json absence(std::string_view why);
// Of what this daemon sees for itself.
Json liveness(std::string_view message);

}  // namespace tidemark
