#pragma once

#include "accounting/cron_lookout.h"
#include "accounting/ebpf/tracker.h"

namespace tidemark {

Result<std::unique_ptr<CronLookout>> open_ebpf_lookout(std::shared_ptr<Tracker> tracker);

}  // namespace tidemark
