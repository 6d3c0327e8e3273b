#include "service/features.h"

#include "daemon/sign_in/sign_in.h"
#include "daemon/watching/watching.h"
#include "daemon/workers/live_workers.h"

namespace tidemark {

Features open_features(const Core& core) {
  Features features;
  features.push_back(open_watching(core));
  features.push_back(open_live_workers(core));
  features.push_back(open_sign_in(core));
  return features;
}

}  // namespace tidemark
