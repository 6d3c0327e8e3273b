// In the shapes of docs/workers.md.
#pragma once

#include "report/json.h"
#include "workers/span.h"

namespace tidemark {

Json workers_json(const Span& span);
Json rows_json(const Span& span);

inline double in_percent(double part) { return rounded(100 * part, 100); }

}  // namespace tidemark
