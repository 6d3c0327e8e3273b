// Colours and tables for a terminal.
#pragma once

#include <fmt/chrono.h>

#include <optional>
#include <string>
#include <vector>

#include "base/json_fields.h"
#include "tidemark/types.h"

namespace tidemark {

struct TextStyle {
  bool colour = false;
  std::size_t columns = 80;
};

// The colours are from the terminal's own palette, so that light and dark themes both work.
enum class Ink : std::uint8_t { bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

std::string paint(TextStyle style, Ink ink, std::string_view text);

using TableRow = std::vector<std::string>;

// The first row is the heading, and no row has more cells. Cells may hold anyone's text.
std::string table(const std::vector<TableRow>& rows, TextStyle style);

// Text, a number or an enum's name. Every kind of cell gives "-" for an empty optional.
template <typename Value>
std::string cell(const Value& value) {
  if constexpr (JsonOptional<Value>)
    return value ? cell(*value) : "-";
  else if constexpr (std::is_enum_v<Value>)
    return name_of(value);
  else if constexpr (std::convertible_to<Value, std::string_view>)
    return std::string(value);
  else if constexpr (std::integral<Value>)
    return std::to_string(value);
  else
    return fmt::format("{}", static_cast<double>(value));
}

// To the second, in the reader's zone.
std::string time_cell(std::optional<Moment> time);
std::string duration_cell(std::optional<Seconds> duration);
std::string size_cell(std::optional<Bytes> size);

}  // namespace tidemark
