#pragma once

#include "model/json.h"

namespace tidemark {

// What lies at that path of keys. Null if there is nothing.
template <typename... Keys>
const Json& json_field(const Json& object, const Keys&... keys) {
  static const Json kNothing;
  const Json* found = &object;
  ((found = found->contains(keys) ? &found->at(keys) : &kNothing), ...);
  return *found;
}

}  // namespace tidemark
