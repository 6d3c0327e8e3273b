#include "gateway/http/schema.h"

namespace tidemark {

Json Schemas::typed(const char* type, const char* key, Json value) {
  Json schema{{"type", type}};
  if (key != nullptr) schema[key] = std::move(value);
  return schema;
}

Json Schemas::nullable(Json schema) {
  return {{"anyOf", Json::array({std::move(schema), typed("null")})}};
}

Json Schemas::tuple_of(Json items) {
  return {{"type", "array"},
          {"minItems", items.size()},
          {"maxItems", items.size()},
          {"prefixItems", std::move(items)}};
}

void Schemas::add_property(Json& object, std::string_view name, Json schema, bool is_required) {
  object["properties"][name] = std::move(schema);
  if (is_required) object["required"].push_back(name);
}

Json Schemas::refer_to(const char* name, const std::function<Json()>& define) {
  if (!named_.contains(name)) {
    named_[name] = nullptr;  // So that a struct can hold its own kind.
    Json schema = define();
    named_[name] = std::move(schema);
  }
  return {{"$ref", std::string("#/components/schemas/") + name}};
}

}  // namespace tidemark
