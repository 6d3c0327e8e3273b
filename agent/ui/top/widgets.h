// Tables, meters and charts, as lines.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "model/json_field.h"
#include "ui/top/line.h"

namespace tidemark::top {

// A named run's record is whatever its owner sent, so nothing here insists on a type.
inline double number_in(const Json& value) { return value.is_number() ? value.get<double>() : 0; }
inline std::string text_in(const Json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

std::string percent_cell(const Json& percent);
// In the reader's zone: "04:00:10" within a day of `now`, and else "Jan 04 04:00". Times are
// Unix's.
std::string clock_time(double time, double now);
// "in 5m" or "3h ago".
std::string relative_time(double time, double now);
std::optional<double> time_in(const Json& iso_8601);

Line chip(std::string_view text, Look look);
Line outcome_cell(std::string_view outcome);
Line heading(std::string_view title, std::string_view remark = {});
Line meter(double part, int width, Look look);
// From "▁" to "█".
const char* bar_of(double part);

class Table {
 public:
  struct Column {
    std::string title;
    int width = 0;
    bool numeric = false;  // Set at the right.
  };

  // Columns that do not fit are left off, from the last. The last that shows takes what remains.
  Table(std::vector<Column> columns, int width);

  [[nodiscard]] std::size_t shown() const { return columns_.size(); }
  [[nodiscard]] Line titles() const;
  [[nodiscard]] Line row(Lines cells) const;

 private:
  std::vector<Column> columns_;
};

// A value holds from the point before until `time`. Without one, the chart has a gap there.
struct ChartPoint {
  double time = 0;
  std::optional<double> value;
};

struct Chart {
  std::vector<ChartPoint> points;
  double from = 0;
  double until = 0;
  double least_top = 0;  // The scale reaches this, or the highest value.
  Look look = Look::plain;
  std::function<std::string(double)> label;

  // Takes `column` of points that are arrays and start with their time.
  static Chart of(const Json& series, std::size_t column, double from);

  [[nodiscard]] double highest() const;
  // Each column is the highest of the values under it.
  [[nodiscard]] Lines plot(int width, int height) const;
  // With its scale on the left.
  [[nodiscard]] Lines draw(int width, int height) const;
  [[nodiscard]] Line time_axis(int width, double now) const;
};

}  // namespace tidemark::top
