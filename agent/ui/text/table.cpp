#include "ui/text/table.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

namespace tidemark {
namespace {

// Only text beyond ASCII is decoded for its width, which would take most of a long table's time.
std::string padded(std::string text, std::size_t width) {
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (!std::ranges::all_of(text, is_ascii)) return fmt::format("{:<{}}", text, width);
  text.resize(std::max(width, text.size()), ' ');
  return text;
}

}  // namespace

std::string paint(TextStyle style, Ink ink, std::string_view text) {
  return style.colour ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text)
                      : std::string(text);
}

std::string table(const std::vector<TableRow>& rows, TextStyle style) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string text;
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += padded(printable(row[i]), widths[i] + 2);
    line = std::string(trim(line));
    text += (&row == &rows.front() ? paint(style, Ink::faint, line) : std::move(line)) + '\n';
  }
  return text;
}

std::string time_cell(std::optional<Moment> time) {
  if (!time) return "-";
  return fmt::format("{:%F %T}", fmt::localtime(whole_second(*time).time_since_epoch().count()));
}

std::string duration_cell(std::optional<Seconds> duration) {
  return duration ? format_duration(*duration) : "-";
}

std::string size_cell(std::optional<Bytes> size) { return size ? format_size(*size) : "-"; }

}  // namespace tidemark
