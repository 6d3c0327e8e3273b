// The protocol by which an app's own scheduler has its jobs watched: docs/bridge.md.
#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

std::unique_ptr<Feature> open_bridge(const Core& core);

}  // namespace tidemark
