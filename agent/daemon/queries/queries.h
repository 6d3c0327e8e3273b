// The features that answer for jobs and their runs.
#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

// The daemon's own figures, as the loop knows them.
struct Health {
  bool last_reload_succeeded = true;
  Count failed_reloads = 0;
  std::map<ReporterKind, Count> failed_reports;
  Moment started_at = wall_clock();
};

// Lists, reads and controls jobs and DAGs.
std::unique_ptr<Feature> open_job_queries(const Core& core);
// Serves /metrics. `features` add theirs, and `health` tells the daemon's own.
std::unique_ptr<Feature> open_metrics(const Core& core, const Features& features,
                                      std::function<Health()> health);
// Has the watchdog check now and then, and answers what is asked of it.
std::unique_ptr<Feature> open_watchdog_queries(const Core& core);
// Shows a run's threads. A live run's own agent is asked for each reading, since it has the tree
// whichever source measures it, and after a restart of the daemon too.
std::unique_ptr<Feature> open_live_workers(const Core& core);
// Serves the documents that shims file for the runs of DAGs, and removes the old ones.
std::unique_ptr<Feature> open_dag_documents(const Core& core);
// Gives `agent ui` a code that the gateway will exchange, once, for a session of the caller's.
std::unique_ptr<Feature> open_sign_in(const Core& core);

}  // namespace tidemark
