// The views of one job, each drawn from the daemon's answers of the same names.
#pragma once

#include <algorithm>

#include "ui/top/widgets.h"

namespace tidemark::top {

struct Canvas {
  int width = 0;
  int height = 0;  // A view may be longer, and then scrolls.
  double now = 0;

  [[nodiscard]] int chart_height() const { return std::clamp(height / 7, 2, 6); }
  [[nodiscard]] Lines paragraph(std::string_view text, Look look = Look::plain) const {
    return Line(text, look).wrapped(width);
  }
};

inline constexpr std::string_view kUnmonitored =
    "This job is not monitored. Set 'monitorResources: true' on it in the configuration.";

Lines draw_resources(const Json& resources, const Json& runs, const Canvas& canvas);
Lines draw_workers(const Json& workers, bool since_opened, const Canvas& canvas);
Lines draw_processes(const Json& workers, const Canvas& canvas);

}  // namespace tidemark::top
