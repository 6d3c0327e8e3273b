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
  Json of();
  // The same, but the struct's own schema is given and not referred to.
  template <typename Object>
  Json inline_object();

  [[nodiscard]] const Json& named() const { return named_; }

 private:
  template <typename Row>
  Json of_row();
  template <typename Enum>
  static Json of_enum();

  static Json typed(const char* type, const char* key = nullptr, Json value = {});
  static Json nullable(Json schema);
  static Json tuple_of(Json items);
  static void add_property(Json& object, std::string_view name, Json schema, bool is_required);
  Json refer_to(const char* name, const std::function<Json()>& define);

  Json named_ = Json::object();
  bool in_row_ = false;
};

template <typename Value>
Json Schemas::of() {
  if constexpr (requires { typename Value::JsonForm; })
    return of<typename Value::JsonForm>();
  else if constexpr (std::same_as<Value, RawJson>)
    return Json::object();
  else if constexpr (JsonOmittable<Value>)
    return of<typename Value::value_type>();
  else if constexpr (JsonOptional<Value>)
    return nullable(of<typename Value::value_type>());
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
  else if constexpr (JsonRow<Value>)
    return refer_to(json_name(static_cast<const Value*>(nullptr)),
                    [this] { return of_row<Value>(); });
  else if constexpr (JsonStruct<Value>)
    return refer_to(json_name(static_cast<const Value*>(nullptr)),
                    [this] { return inline_object<Value>(); });
  else if constexpr (JsonMap<Value>)
    return typed("object", "additionalProperties", of<typename Value::value_type::second_type>());
  else
    return typed("array", "items", of<typename Value::value_type>());
}

template <typename Object>
Json Schemas::inline_object() {
  Json object = typed("object", "properties", Json::object());
  const Object example{};
  for_each_field(example, [&]<typename Field>(std::string_view name, const Field&) {
    if constexpr (!std::same_as<Field, ExtraFields>)
      add_property(object, name, of<Field>(), !JsonOmittable<Field> && !JsonDetail<Field>);
  });
  for (const std::string_view name : kNeverNull<Object>)
    object["properties"][name] = Json(object["properties"][name]["anyOf"][0]);
  return object;
}

template <typename Row>
Json Schemas::of_row() {
  Json items = Json::array();
  const Row example{};
  in_row_ = true;
  for_each_field(example, [&]<typename Field>(std::string_view name, const Field&) {
    items.emplace_back(of<Field>())["title"] = name;
  });
  in_row_ = false;
  return tuple_of(std::move(items));
}

template <typename Enum>
Json Schemas::of_enum() {
  Json names = Json::array();
  for_each_enumerator<Enum>([&](Enum value) { names.push_back(name_of(value)); });
  return typed("string", "enum", std::move(names));
}

}  // namespace tidemark
