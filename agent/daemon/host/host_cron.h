// Watches and measures the jobs of the host's own cron: docs/host-cron.md.
#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

std::unique_ptr<Feature> open_host_cron(const Core& core);

}  // namespace tidemark
