// In the shapes of docs/workers.md.
#pragma once

#include "measure/verdict/span.h"
#include "model/json_text.h"

namespace tidemark {

JsonText workers_text(const Span& span);
JsonText rows_text(const Span& span);
inline Json workers_json(const Span& span) { return workers_text(span).parsed(); }
inline Json rows_json(const Span& span) { return rows_text(span).parsed(); }

inline double in_percent(double part) { return rounded(100 * part, 100); }

}  // namespace tidemark
