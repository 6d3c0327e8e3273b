#include "service/features.h"

namespace tidemark {

Features open_features([[maybe_unused]] const Core& core) {
  Features features;
  return features;
}

}  // namespace tidemark
