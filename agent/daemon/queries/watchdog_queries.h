#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

// Has the watchdog check now and then, and answers what is asked of it.
std::unique_ptr<Feature> open_watching(const Core& core);

}  // namespace tidemark
