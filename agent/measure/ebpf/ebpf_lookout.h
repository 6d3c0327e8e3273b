#pragma once

#include "measure/ebpf/tracker.h"
#include "measure/tree/cron_lookout.h"

namespace tidemark {

Result<std::unique_ptr<CronLookout>> open_ebpf_lookout(std::shared_ptr<Tracker> tracker);

}  // namespace tidemark
