#include "watchdog/declaration.h"

#include "base/text.h"
#include "config/watch_section.h"

namespace tidemark {
namespace {

// So that options are read by the configuration's own code, and mean just the same.
// NOLINTNEXTLINE(misc-no-recursion): no option has more than one level below it.
YamlNode as_yaml(const std::string& key, const Json& value, int levels) {
  YamlNode node{.key = key};
  if (value.is_null()) return node;
  if (value.is_primitive()) {
    node.kind = YamlNode::Kind::scalar;
    node.text = value.is_string() ? value.get<std::string>() : value.dump();
    return node;
  }
  node.kind = value.is_object() ? YamlNode::Kind::map : YamlNode::Kind::list;
  if (value.is_object() && levels > 0)
    for (const auto& [name, child] : value.items())
      node.children.push_back(as_yaml(printable(name, 60), child, levels - 1));
  return node;
}

}  // namespace

Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults) {
  Expectation expected{std::move(defaults)};
  if (const Status read =
          read_fields(as_yaml("", declaration.options, 2), rule_fields(expected.rules));
      !read) {
    const std::string& message = read.error().message;  // After a place, which it does not have.
    return fail("options{}", message.substr(std::min(message.find(": "), message.size())));
  }
  if (declaration.schedule.empty()) return expected;
  const auto schedule = Schedule::parse(trim(declaration.schedule), declaration.zone);
  if (!schedule) return fail("schedule: {}", printable(schedule.error(), 300));
  expected.schedule = *schedule;
  return expected;
}

}  // namespace tidemark
