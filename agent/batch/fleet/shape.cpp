#include "batch/fleet/shape.h"

#include "base/text.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostShapedItems = 64;
constexpr std::size_t kLongestShapedText = 512;

// NOLINTBEGIN(misc-no-recursion): as deep as the shape, which is ours.
Result<Json> conform_list(const Json& list, const Json& item_shape, const std::string& place) {
  Json kept = Json::array();
  for (std::size_t i = 0; i < std::min(list.size(), kMostShapedItems); ++i) {
    if (list[i].is_null()) return fail("{}[{}] must not be null", place, i);
    kept.push_back(TRY(conform(list[i], item_shape, fmt::format("{}[{}]", place, i))));
  }
  return kept;
}

Result<Json> conform_map(const Json& map, const Json& value_shape, const std::string& place) {
  Json kept = Json::object();
  for (const auto& [key, value] : map.items()) {
    if (kept.size() == kMostShapedItems) break;
    const std::string name = printable(key, kLongestShapedText);
    kept[name] = TRY(conform(value, value_shape, fmt::format("{}.{}", place, name)));
  }
  return kept;
}

Result<Json> conform_object(const Json& object, const Json& shape, const std::string& place) {
  Json kept = Json::object();
  if (const Json& error = json_field(object, "error"); !error.is_null())
    kept["error"] = TRY(conform(error, "", place + ".error"));
  for (const auto& [key, field_shape] : shape.items())
    kept[key] =
        TRY(conform(json_field(object, key), field_shape, fmt::format("{}.{}", place, key)));
  return kept;
}

}  // namespace

Result<Json> conform(const Json& value, const Json& shape, const std::string& place) {
  if (value.is_null()) return value;
  if (shape.is_number()) {
    if (!value.is_number() || value.get<double>() < 0 || value.get<double>() > 1e18)
      return fail("{} must be a number from 0 to 1e18", place);
    return value;
  }
  if (value.type() != shape.type()) return fail("{} must be a JSON {}", place, shape.type_name());
  if (shape.is_string()) return Json(printable(value.get<std::string>(), kLongestShapedText));
  if (shape.is_array()) return conform_list(value, shape.front(), place);
  if (shape.contains("*")) return conform_map(value, shape["*"], place);
  return shape.is_object() ? conform_object(value, shape, place) : value;
}
// NOLINTEND(misc-no-recursion)

}  // namespace tidemark
