// Which pool a queue draws on.
#pragma once

#include "batch/fleet/job_store.h"
#include "batch/fleet/report_store.h"
#include "config/fleet_section.h"

namespace tidemark {

struct Attribution {
  std::string pool;  // Empty for none.
  std::string by;    // "list", "prefix" or "domains", if there is a pool.
  double built_at = 0;
  Json evidence;
};
using Attributions = std::map<std::string, Attribution>;

// For every queue that has workers or is listed. What `before` derived from domains holds for six
// hours.
Attributions attribute_queues(const QueueSurvey& queues, const std::vector<BatchPoolConfig>& pools,
                              const PartsByKey& reports, const Attributions& before, double now);

}  // namespace tidemark
