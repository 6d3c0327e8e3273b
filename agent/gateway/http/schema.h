// The JSON Schema of any type that has a JSON form, from its list of fields.
#pragma once

#include <array>
#include <nlohmann/json.hpp>

#include "base/json.h"

namespace tidemark {

// The optionals that a struct inherits, but always fills.
template <typename Object>
inline constexpr std::array<std::string_view, 0> kNeverNull{};

// Structs are referred to by name, and collected for an OpenAPI document's components.
class Schemas {
 public:
  template <typename Value>
  Json of() {
    if constexpr (requires { typename Value::JsonForm; })
      return of<typename Value::JsonForm>();
    else if constexpr (std::same_as<Value, RawJson>)
      return Json::object();
    else if constexpr (JsonOmittable<Value>)
      return of<typename Value::value_type>();
    else if constexpr (JsonOptional<Value>)
      return {{"anyOf", Json::array({of<typename Value::value_type>(), typed("null")})}};
    else if constexpr (std::same_as<Value, bool>)
      return typed("boolean");
    else if constexpr (std::integral<Value>)
      return typed("integer");
    else if constexpr (std::floating_point<Value> || std::same_as<Value, Seconds>)
      return typed("number");
    else if constexpr (JsonTime<Value>)
      return in_row_ ? typed("number") : typed("string", "format", "date-time");
    else if constexpr (std::is_enum_v<Value>)
      return of_enum<Value>();
    else if constexpr (std::derived_from<Value, std::string>)
      return typed("string");
    else if constexpr (JsonStruct<Value>)
      return reference_to<Value>();
    else if constexpr (JsonMap<Value>)
      return typed("object", "additionalProperties", of<typename Value::value_type::second_type>());
    else
      return typed("array", "items", of<typename Value::value_type>());
  }

  [[nodiscard]] const Json& named() const { return named_; }

 private:
  static Json typed(const char* type, const char* key = nullptr, Json value = {}) {
    Json schema{{"type", type}};
    if (key != nullptr) schema[key] = std::move(value);
    return schema;
  }

  template <typename Struct>
  Json reference_to() {
    const char* name = json_name(static_cast<const Struct*>(nullptr));
    if (!named_.contains(name)) {
      named_[name] = nullptr;  // The placeholder ends the recursion if a struct holds its own kind.
      if constexpr (JsonRow<Struct>)
        named_[name] = of_row<Struct>();
      else
        named_[name] = of_object<Struct>();
    }
    return {{"$ref", std::string("#/components/schemas/") + name}};
  }

  template <typename Object>
  Json of_object() {
    Json object = typed("object", "properties", Json::object());
    const Object example{};
    for_each_field(example, [&]<typename Field>(std::string_view name, const Field&) {
      if constexpr (!std::same_as<Field, ExtraFields>) {
        object["properties"][name] = of<Field>();
        if (!JsonOmittable<Field> && !JsonDetail<Field>) object["required"].push_back(name);
      }
    });
    for (const std::string_view name : kNeverNull<Object>)
      object["properties"][name] = Json(object["properties"][name]["anyOf"][0]);
    return object;
  }

  template <typename Row>
  Json of_row() {
    Json items = Json::array();
    const Row example{};
    in_row_ = true;
    for_each_field(example, [&]<typename Field>(std::string_view name, const Field&) {
      items.emplace_back(of<Field>())["title"] = name;
    });
    in_row_ = false;
    return {{"type", "array"},
            {"minItems", items.size()},
            {"maxItems", items.size()},
            {"prefixItems", items}};
  }

  template <typename Enum>
  static Json of_enum() {
    Json names = Json::array();
    for_each_enumerator<Enum>([&](Enum value) { names.push_back(name_of(value)); });
    return typed("string", "enum", std::move(names));
  }

  Json named_ = Json::object();
  bool in_row_ = false;
};

}  // namespace tidemark
