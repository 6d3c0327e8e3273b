#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

// All that the daemon does besides running jobs. A feature may use those before it.
Features open_features(const Core& core);

}  // namespace tidemark
