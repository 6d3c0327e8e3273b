#pragma once

#include "model/json.h"

namespace tidemark {

// The record of a run that never started, or whose end is unknown.
inline Json without_end(Json record) {
  record.update({{"finished_at", nullptr}, {"duration", nullptr}});
  return record;
}

}  // namespace tidemark
