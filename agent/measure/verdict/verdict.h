#pragma once

#include "measure/verdict/crew.h"
#include "measure/verdict/span.h"

namespace tidemark {

// Sets the verdict, severity, headline, detail, advice and command of `workers`. The texts hold
// names that the job chose. `crew` is of the span's threads.
void write_verdict(const Span& span, const Crew& crew, Workers& workers);

}  // namespace tidemark
