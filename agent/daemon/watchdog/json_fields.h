#pragma once

#include "config/yaml/fields.h"
#include "model/json.h"

namespace tidemark {

// Reads an object with the configuration's own readers, so that a value means the same in both.
// What is nested more than two levels deep looks empty to them.
Status read_json_fields(const Json& object, std::span<const YamlField> fields);
inline Status read_json_fields(const Json& object, std::initializer_list<YamlField> fields) {
  return read_json_fields(object, std::span(fields));
}

// Puts `place` before the error, if there is one.
template <typename Value>
Result<Value> within(std::string_view place, Result<Value> result) {
  if (!result) return fail("{}: {}", place, result.error().message);
  return result;
}

}  // namespace tidemark
