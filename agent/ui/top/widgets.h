// Tables, meters and charts, as lines.
#pragma once

#include <algorithm>
#include <functional>

#include "ui/text/table.h"
#include "ui/top/line.h"

namespace tidemark::top {

// The room that a view has, and the time at which it is drawn.
struct Canvas {
  int width = 0;
  int height = 0;  // A view may be longer, and then scrolls.
  Moment now;

  [[nodiscard]] int chart_height() const { return std::clamp(height / 7, 2, 6); }
  [[nodiscard]] Lines paragraph(std::string_view text, Look look = Look::plain) const {
    return Line(text, look).wrapped(width);
  }
};

std::string percent_cell(std::optional<double> percent);
// In the reader's zone: "04:00:10" within half a day of `now`, and else "Jan 04 04:00".
std::string clock_time(Moment time, Moment now);
// "in 5m" or "3h ago".
std::string relative_time(Moment time, Moment now);

Line chip(std::string_view text, Look look);
Line outcome_cell(Outcome outcome);
Line heading(std::string_view title, std::string_view remark = {});
Line meter(double part, int width, Look look);
// A bar from "▁" to "█", for a part from 0 to 1.
const char* bar_of(double part);

class Table {
 public:
  struct Column {
    std::string title;
    int width = 0;
    bool numeric = false;  // Aligned to the right.
  };

  // Columns that do not fit are left off, from the last. The last that shows takes what remains.
  Table(std::vector<Column> columns, int width);

  [[nodiscard]] std::size_t shown() const { return columns_.size(); }
  [[nodiscard]] Line titles() const;
  [[nodiscard]] Line row(Lines cells) const;

 private:
  std::vector<Column> columns_;
};

// A value holds from the point before until `time`. A missing value leaves a gap.
struct ChartPoint {
  Moment time;
  std::optional<double> value;
};

struct Chart {
  std::vector<ChartPoint> points;  // Never empty.
  Moment from;
  double least_top = 100;  // The scale reaches this, or the highest value.
  Look look = Look::cpu;
  std::function<std::string(double)> label = percent_cell;

  [[nodiscard]] double highest() const;
  // Each column is the highest of the values under it. The scale is on the left.
  [[nodiscard]] Lines draw(int width, int height) const;
  [[nodiscard]] Line time_axis(int width, Moment now) const;
};

}  // namespace tidemark::top
