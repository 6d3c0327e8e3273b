// Answers `agent ui` with a code that the gateway will exchange, once, for a session of the
// caller's.
#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

std::unique_ptr<Feature> open_sign_in(const Core& core);

}  // namespace tidemark
