#include "daemon/app/features.h"

#include "daemon/admission/pool.h"
#include "daemon/bridge/bridge.h"
#include "daemon/fleet/fleet.h"
#include "daemon/host/host_cron.h"
#include "daemon/queries/dag_documents.h"
#include "daemon/queries/live_workers.h"
#include "daemon/queries/sign_in.h"
#include "daemon/queries/watchdog_queries.h"

namespace tidemark {

Features open_features(const Core& core) {
  Features features;
  features.push_back(open_watching(core));
  features.push_back(open_bridge(core));
  features.push_back(open_host_cron(core));
  features.push_back(open_live_workers(core));
  features.push_back(open_sign_in(core));
  auto fleet = std::make_unique<Fleet>(core);
  features.push_back(
      std::make_unique<Pool>(core, std::bind_front(&Fleet::note_local, fleet.get())));
  features.push_back(std::move(fleet));
  features.push_back(open_dag_documents(core));
  return features;
}

}  // namespace tidemark
