#include "ui/top/widgets.h"

#include <array>
#include <cmath>

#include "base/clock.h"
#include "model/alert.h"

namespace tidemark::top {
namespace {

constexpr int kColumnGap = 2;
constexpr int kScaleWidth = 10;
constexpr double kDay = 24 * 3600;
constexpr std::array kEighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

// Rounds into the range from 0 to `most`, whatever the value is.
int steps(double value, int most) {
  return value > 0 ? static_cast<int>(std::round(std::min<double>(value, most))) : 0;
}

}  // namespace

std::string percent_cell(std::optional<double> percent) {
  if (!percent) return "-";
  return *percent > 0 && *percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", *percent);
}

std::string clock_time(Moment time, Moment now) {
  const std::tm parts =
      fmt::localtime(static_cast<std::time_t>(std::clamp(unix_time(time), 0.0, 1e11)));
  return std::chrono::abs(time - now).count() < kDay / 2 ? fmt::format("{:%T}", parts)
                                                         : fmt::format("{:%b %d %R}", parts);
}

std::string relative_time(Moment time, Moment now) {
  constexpr auto kUnits =
      std::to_array<std::pair<double, char>>({{kDay, 'd'}, {3600, 'h'}, {60, 'm'}});
  const double away = std::chrono::abs(time - now).count();
  const auto* unit =
      std::ranges::find_if(kUnits, [&](const auto& one) { return away >= 2 * one.first; });
  const auto [length, letter] = unit != kUnits.end() ? *unit : std::pair(1.0, 's');
  const std::string amount = fmt::format("{:.0f}{}", std::floor(away / length), letter);
  return time > now ? "in " + amount : amount + " ago";
}

Line chip(std::string_view text, Look look) { return Line(fmt::format(" {} ", text), look); }

Line outcome_cell(Outcome outcome) {
  if (outcome == Outcome::success) return Line(name_of(outcome), Look::good);
  const bool failed = outcome == Outcome::failure || outcome == Outcome::timeout;
  return Line(name_of(outcome), failed ? Look::bad : Look::warning);
}

Line heading(std::string_view title, std::string_view remark) {
  Line line(title, Look::bold);
  return remark.empty() ? line : line.add("  ").add(remark, Look::faint);
}

Line meter(double part, int width, Look look) {
  Line line;
  const int filled = steps(part * width, width);
  for (int i = 0; i < width; ++i) line.add(i < filled ? "━" : "─", i < filled ? look : Look::faint);
  return line;
}

const char* bar_of(double part) { return kEighths.at(std::max(steps(part * 8, 8), 1)); }

Table::Table(std::vector<Column> columns, int width) {
  int used = -kColumnGap;
  for (Column& column : columns) {
    if (!columns_.empty() && used + kColumnGap + column.width > width) break;
    used += kColumnGap + column.width;
    columns_.push_back(std::move(column));
  }
  if (!columns_.back().numeric) columns_.back().width += width - used;
}

Line Table::titles() const {
  Lines cells;
  for (const Column& column : columns_) cells.emplace_back(column.title, Look::faint);
  return row(std::move(cells));
}

Line Table::row(Lines cells) const {
  cells.resize(columns_.size());
  Line line;
  int start = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const int width = columns_[i].width;
    cells[i].cut_to(width);
    line.pad_to(start + (columns_[i].numeric ? width - cells[i].width() : 0)).add(cells[i]);
    start += width + kColumnGap;
  }
  return line;
}

double Chart::highest() const {
  double most = 0;
  for (const ChartPoint& point : points) most = std::max(most, point.value.value_or(0));
  return most;
}

Lines Chart::draw(int width, int height) const {
  width -= kScaleWidth;
  std::vector<std::optional<double>> columns(std::max(width, 1));
  const auto column_at = [&](Moment time) {
    return steps((time - from) / (points.back().time - from) * width, width);
  };
  int first = 0;
  for (const ChartPoint& point : points) {
    const int end = column_at(point.time);
    // A point too brief for a column of its own may still be the peak.
    for (int i = std::max(std::min(first, end - 1), 0); i < end; ++i)
      columns[i] = std::max(columns[i], point.value);
    first = end;
  }
  const double top = std::max(least_top, highest());
  Lines lines(height, Line(fmt::format("{:>{}} │", "", kScaleWidth - 2), Look::faint));
  lines.front() = Line(fmt::format("{:>{}} ┤", label(top), kScaleWidth - 2), Look::faint);
  for (const auto& value : columns) {
    const int eighths = value ? std::max(steps(*value / top * 8 * height, 8 * height), 1) : 0;
    for (int row = 0; row < height; ++row)
      lines[row].add(kEighths.at(std::clamp(eighths - 8 * (height - 1 - row), 0, 8)), look);
  }
  return lines;
}

Line Chart::time_axis(int width, Moment now) const {
  return Line()
      .pad_to(kScaleWidth)
      .add(clock_time(from, now), Look::faint)
      .end_with(Line(clock_time(points.back().time, now), Look::faint), width);
}

}  // namespace tidemark::top
