#pragma once

#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

// A command, as exec takes it.
using Arguments = std::vector<std::string>;

// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

inline constexpr std::string_view kWhitespace = " \t\r\n";

// The non-empty runs between any of `separators`.
std::vector<std::string_view> split(std::string_view text,
                                    std::string_view separators = kWhitespace);
std::string_view trim(std::string_view text);
std::string join(std::span<const std::string> words, std::string_view separator = " ");

inline std::optional<std::string> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

// The whole of `text` as a number.
template <typename Number = std::int64_t>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return number;
}

// Makes anyone's text safe for one line of a terminal: control characters and bytes that are not
// UTF-8 become '?'. Text over `width` characters is cut, and ends in an ellipsis.
std::string printable(std::string_view text, std::size_t width = std::string::npos);

// A variable of our environment; empty when it is not set.
std::string environment(const char* name);

// "1 process", "2,048 processes".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many);

}  // namespace tidemark
