#include "daemon/watchdog/declaration.h"

#include <nlohmann/json.hpp>

#include "config/sections.h"

namespace tidemark {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it.
YamlNode as_yaml(const std::string& key, const Json& value, int levels) {
  YamlNode node{.key = key};
  if (value.is_null()) return node;
  if (value.is_primitive()) {
    node.kind = YamlNode::Kind::scalar;
    node.text = value.is_string() ? value.get<std::string>() : value.dump();
    return node;
  }
  node.kind = value.is_object() ? YamlNode::Kind::map : YamlNode::Kind::list;
  if (levels > 0)
    for (const auto& [name, child] : value.items())
      node.children.push_back(
          as_yaml(value.is_object() ? printable(name, 60) : key, child, levels - 1));
  return node;
}

}  // namespace

Status read_json_fields(const Json& object, const std::vector<YamlField>& fields) {
  if (!object.is_object() && !object.is_null()) return fail("expected an object");
  const Status read = read_fields(as_yaml("", object, 2), fields);
  if (read) return {};
  const std::string& message = read.error().message;  // It starts with a place, which JSON lacks.
  return fail("{}", message.substr(message.find(": ") + 2));
}

Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults) {
  Expectation expected{std::move(defaults)};
  const Json options = TRY(parse_json(declaration.options.text));
  TRY(within("options", read_json_fields(options, rule_fields(expected.rules))));
  if (declaration.schedule.empty()) return expected;
  const auto schedule = Schedule::parse(trim(declaration.schedule), declaration.zone);
  if (!schedule) return fail("schedule: {}", printable(schedule.error(), 300));
  expected.schedule = *schedule;
  return expected;
}

}  // namespace tidemark
