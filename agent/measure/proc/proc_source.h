#pragma once

#include "measure/tree/source.h"

namespace tidemark {

// Every tree gives `reason` for not being exact. Spawning a root makes this process a subreaper.
Result<std::unique_ptr<Source>> open_proc_source(std::string reason);

std::unique_ptr<Tree> open_proc_tree(const TreeOptions& options, std::string reason);

}  // namespace tidemark
