#pragma once

#include "measure/ebpf/tracker.h"
#include "measure/tree/cron_lookout.h"
#include "measure/tree/source.h"

namespace tidemark {

Result<std::unique_ptr<CronLookout>> open_ebpf_lookout(std::shared_ptr<Tracker> tracker);

Result<std::unique_ptr<Tree>> open_ebpf_tree(std::shared_ptr<Tracker> tracker,
                                             const TreeOptions& options);
std::unique_ptr<Tree> resume_ebpf_tree(std::shared_ptr<Tracker> tracker, const Loan& loan);

}  // namespace tidemark
