// Reads a YAML map into a struct, by a table of its keys.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <type_traits>

#include "config/yaml.h"

namespace tidemark {

// A reader is either `Result<T>(node)`, which replaces the target, or `Status(node, T&)`, which
// changes only what the node mentions. The second is what makes defaults merge deeply.
template <typename Target, typename Reader>
Status read_into(const Node& node, Target& target, const Reader& reader) {
  if constexpr (std::is_invocable_v<Reader, const Node&, Target&>) {
    return reader(node, target);
  } else {
    target = TRY(reader(node));
    return {};
  }
}

// null clears what is optional, which lets a job opt out of a default.
template <typename Target, typename Reader>
Status read_into(const Node& node, std::optional<Target>& target, const Reader& reader) {
  if (node.is(Node::Kind::null)) {
    target.reset();
    return {};
  }
  Target value = target.value_or(Target{});
  TRY(read_into(node, value, reader));
  target = std::move(value);
  return {};
}

struct Field {
  template <typename Target, typename Reader>
  Field(std::string_view name, Target& target, Reader reader)
      : key(name),
        read([&target, reader](const Node& node) { return read_into(node, target, reader); }) {}

  // Keeps the node, to be read once the others have been.
  Field(std::string_view name, const Node*& kept)
      : key(name), read([&kept](const Node& node) {
          kept = node.is(Node::Kind::null) ? nullptr : &node;
          return Status();
        }) {}

  std::string_view key;
  std::function<Status(const Node&)> read;
};

// An unknown key is an error, with the nearest known one. null is an empty map.
Status read_fields(const Node& map, std::initializer_list<Field> fields);

// The items of a list. null has none, and anything else is a list of one.
std::span<const Node> items(const Node* node);

template <typename Reader>
auto list_of(Reader reader) {
  return [reader](const Node& node) -> Result<std::vector<std::string>> {
    std::vector<std::string> values;
    for (const Node& item : items(&node)) values.push_back(TRY(reader(item)));
    return values;
  };
}

}  // namespace tidemark
