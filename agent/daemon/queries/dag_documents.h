#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

// Serves the documents that shims file for the runs of DAGs, and removes the old ones.
std::unique_ptr<Feature> open_dag_documents(const Core& core);

}  // namespace tidemark
