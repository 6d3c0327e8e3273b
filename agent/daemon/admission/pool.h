// The daemon's one pool. Shims, DAG runners and `agent run --needs` all claim through PoolClient.
// A claim lasts until its process drops it, or until that process and its command are both gone.
#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

// Called with each claim when it is made, granted and ended.
using OnClaimChange = std::function<void(BatchJob)>;

std::unique_ptr<Feature> open_pool(const Core& core, OnClaimChange on_change);

}  // namespace tidemark
