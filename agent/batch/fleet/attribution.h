// Which pool a queue draws on.
#pragma once

#include "batch/fleet/host_report.h"
#include "batch/fleet/job_store.h"
#include "config/fleet_section.h"
#include "model/fleet_views.h"

namespace tidemark {

using Attributions = std::map<std::string, Attribution>;

// For every queue that has workers or is listed. What `before` derived from domains holds for six
// hours.
Attributions attribute_queues(const QueueSurvey& queues, const std::vector<BatchPoolConfig>& pools,
                              const PartsByKey& reports, const Attributions& before, Moment now);

}  // namespace tidemark
