#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

// Answers "workers". A live run's own agent is asked for each reading, since it has the tree
// whichever source measures it, and after a restart of the daemon too.
std::unique_ptr<Feature> open_live_workers(const Core& core);

}  // namespace tidemark
