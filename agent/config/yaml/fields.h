// Reads a YAML map into a struct, by a table of its keys.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <type_traits>

#include "config/yaml/yaml.h"

namespace tidemark {

// A reader is either `Result<T>(node)`, which replaces the target, or `Status(node, T&)`, which
// changes only what the node mentions. The second is what makes defaults merge deeply. Any
// `context`, such as the Sources, is passed to the reader last. A YamlField keeps it by reference.
template <typename Target, typename Reader, typename... Context>
Status read_into(const YamlNode& node, Target& target, const Reader& reader,
                 const Context&... context) {
  if constexpr (std::is_invocable_v<Reader, const YamlNode&, Target&, const Context&...>) {
    return reader(node, target, context...);
  } else {
    target = TRY(reader(node, context...));
    return {};
  }
}

// null clears what is optional, which lets a job opt out of a default.
template <typename Target, typename Reader, typename... Context>
Status read_into(const YamlNode& node, std::optional<Target>& target, const Reader& reader,
                 const Context&... context) {
  if (node.is(YamlNode::Kind::null)) {
    target.reset();
    return {};
  }
  Target value = target.value_or(Target{});
  TRY(read_into(node, value, reader, context...));
  target = std::move(value);
  return {};
}

struct YamlField {
  template <typename Target, typename Reader, typename... Context>
  YamlField(std::string_view name, Target& target, Reader reader, const Context&... context)
      : key(name), read([&target, reader = std::move(reader), &context...](const YamlNode& node) {
          return read_into(node, target, reader, context...);
        }) {}

  // Keeps the node, to be read once the others have been.
  YamlField(std::string_view name, const YamlNode*& kept)
      : key(name), read([&kept](const YamlNode& node) {
          kept = node.is(YamlNode::Kind::null) ? nullptr : &node;
          return Status();
        }) {}

  std::string_view key;
  std::function<Status(const YamlNode&)> read;
};

// An unknown key is an error, with the nearest known one. null is an empty map.
Status read_fields(const YamlNode& map, std::span<const YamlField> fields);
inline Status read_fields(const YamlNode& map, std::initializer_list<YamlField> fields) {
  return read_fields(map, std::span(fields));
}

// Joins two tables, for a section that shares some of its keys with another.
inline std::vector<YamlField> operator+(std::vector<YamlField> own, std::vector<YamlField> shared) {
  own.insert(own.end(), std::make_move_iterator(shared.begin()),
             std::make_move_iterator(shared.end()));
  return own;
}

// The items of a list. null has none, and anything else is a list of one.
std::span<const YamlNode> items(const YamlNode* node);

template <typename... Context>
auto list_of(Result<std::string> (*reader)(const YamlNode&, const Context&...)) {
  return [reader](const YamlNode& node,
                  const Context&... context) -> Result<std::vector<std::string>> {
    std::vector<std::string> values;
    for (const YamlNode& item : items(&node)) values.push_back(TRY(reader(item, context...)));
    return values;
  };
}

}  // namespace tidemark
