// The daemon's answers, as tables for a terminal.
#pragma once

#include <fmt/chrono.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "model/json_field.h"
#include "ui/text/paint.h"

namespace tidemark {

using TableRow = std::vector<std::string>;

// Decoding text to find its width would take most of a long table's time.
inline std::string padded_cell(std::string cell, std::size_t width) {
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (!std::ranges::all_of(cell, is_ascii)) return fmt::format("{:<{}}", cell, width);
  cell.resize(std::max(width, cell.size()), ' ');
  return cell;
}

// The first row is the heading, and no other is longer. Cells may hold anyone's text.
inline std::string table(const std::vector<TableRow>& rows, TextStyle style) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string text;
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += padded_cell(printable(row[i]), widths[i] + 2);
    text +=
        (&row == &rows.front() ? paint(style, Ink::faint, trim(line)) : std::string(trim(line))) +
        '\n';
  }
  return text;
}

// Each gives "-" for null.
inline std::string word_cell(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// To the second, in the reader's zone.
inline std::string time_cell(const Json& iso_8601) {
  const auto time = parse_iso_8601(word_cell(iso_8601));
  return time ? fmt::format("{:%F %T}", fmt::localtime(std::chrono::system_clock::to_time_t(*time)))
              : "-";
}

inline std::string duration_cell(const Json& seconds) {
  return seconds.is_number() ? format_duration(Seconds(seconds.get<double>())) : "-";
}

inline std::string size_cell(const Json& bytes) {
  return bytes.is_number() ? format_size(bytes.get<Bytes>()) : "-";
}

}  // namespace tidemark
