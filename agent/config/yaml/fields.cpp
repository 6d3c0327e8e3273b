#include "config/yaml/fields.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string likely_fix(std::string_view key, std::span<const YamlField> fields) {
  const std::string typed = lower_case(key);
  const auto distance = [&](const YamlField& field) {
    return edit_distance(typed, lower_case(field.key));
  };
  const auto nearest = std::ranges::min_element(fields, {}, distance);
  if (distance(*nearest) <= std::max<std::size_t>(2, typed.size() / 4))
    return fmt::format("did you mean '{}'?", nearest->key);
  std::vector<std::string> known;
  std::vector<std::string> longer;
  for (const YamlField& field : fields) {
    known.emplace_back(field.key);
    if (lower_case(field.key).find(typed) != std::string::npos) longer.emplace_back(field.key);
  }
  if (!longer.empty()) return fmt::format("did you mean '{}'?", join(longer, "' or '"));
  return "the keys here are " + join(known, ", ");
}

}  // namespace

Status read_fields(const YamlNode& map, std::span<const YamlField> fields) {
  if (!map.is(YamlNode::Kind::map) && !map.is(YamlNode::Kind::null))
    return map.error("expected a map; write 'key: value' pairs, such as '{}: ...'",
                     fields.begin()->key);
  for (const YamlNode& entry : map.children) {
    const auto field = std::ranges::find(fields, entry.key, &YamlField::key);
    if (field == fields.end())
      return entry.place.error("unknown key '{}'; {}", entry.key, likely_fix(entry.key, fields));
    TRY(field->read(entry));
  }
  return {};
}

std::span<const YamlNode> items(const YamlNode* node) {
  if (node == nullptr || node->is(YamlNode::Kind::null)) return {};
  if (node->is(YamlNode::Kind::list)) return node->children;
  return {node, 1};
}

}  // namespace tidemark
