#pragma once

#include "accounting/ebpf/tracker.h"
#include "accounting/source.h"

namespace tidemark {

// `tracker` must outlive the tree.
Result<std::unique_ptr<Tree>> open_ebpf_tree(Tracker& tracker, const TreeOptions& options);

}  // namespace tidemark
