#pragma once

#include "measure/tree/source.h"
#include "protocol/daemon_link.h"

namespace tidemark {

// A tree that the daemon measures for us; we spawn its root and send its signals ourselves.
//
// If the daemon dies or hangs, measuring goes on here. Root has been lent the BPF maps, and its
// totals stay exact. Anyone else falls back to /proc, and the result says so.
Result<std::unique_ptr<Tree>> open_remote_tree(DaemonLink link, const TreeOptions& options,
                                               const std::function<void()>& meanwhile);

}  // namespace tidemark
