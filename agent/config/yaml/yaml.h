// YAML text as a tree that knows its lines, with aliases and merge keys expanded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/text/lines.h"

namespace tidemark {

struct YamlNode {  // NOLINT(misc-no-recursion): copying one copies its children.
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  Place place;      // An entry of a map is at its key.
  std::string key;  // An item of a list has the list's key.
  std::string text;
  std::vector<YamlNode> children;

  [[nodiscard]] bool is(Kind wanted) const { return kind == wanted; }
  [[nodiscard]] const YamlNode* find(std::string_view child_key) const;

  // "FILE:LINE: key: message".
  template <typename... Args>
  [[nodiscard]] tl::unexpected<Error> error(fmt::format_string<Args...> format,
                                            Args&&... args) const {
    return place.error("{}{}", key.empty() ? "" : key + ": ",
                       fmt::format(format, std::forward<Args>(args)...));
  }

  // Puts the error of `result`, if it has one, at this node.
  template <typename T>
  [[nodiscard]] Result<T> locate(Result<T> result) const {
    if (!result) return error("{}", result.error().message);
    return result;
  }
};

// `text` must come from normalize_text(). The nodes refer to `path`, which must outlive them.
Result<YamlNode> parse_yaml(const std::string& text, std::string_view path,
                            std::ptrdiff_t most_values = 400'000);

}  // namespace tidemark
