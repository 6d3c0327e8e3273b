// The pool as the API and Prometheus show it.
#pragma once

#include "daemon/admission/claim_book.h"
#include "daemon/exposition.h"
#include "model/pool.h"

namespace tidemark {

// Whose the other claims are is hidden from a viewer who is not trusted.
PoolView describe_pool(const ClaimBook& book, uid_t viewer);

void add_pool_gauges(const ClaimBook& book, Exposition& out);

}  // namespace tidemark
