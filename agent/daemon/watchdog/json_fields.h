#pragma once

#include "base/json.h"
#include "config/yaml/fields.h"

namespace tidemark {

// Reads an object with the configuration's own readers, so that a value means the same in both.
// What is nested more than two levels deep looks empty to them.
Status read_json_fields(const Json& object, std::span<const YamlField> fields);
inline Status read_json_fields(const Json& object, std::initializer_list<YamlField> fields) {
  return read_json_fields(object, std::span(fields));
}

}  // namespace tidemark
