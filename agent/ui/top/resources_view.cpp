// The Resources tab of a job: charts of its newest run, and its recent runs.
#include <ranges>

#include "ui/top/job_page.h"

namespace tidemark::top {
namespace {

std::string size_label(double bytes) {
  return format_size(static_cast<Bytes>(std::clamp(bytes, 0.0, 1e18)));
}

Lines run_charts(std::string_view title, Moment started, const std::vector<SeriesPoint>& series,
                 const Canvas& canvas) {
  Lines lines{heading(title, "started " + relative_time(started, canvas.now))};
  if (series.empty()) {
    lines.emplace_back("It has no samples to chart.", Look::faint);
    return lines;
  }
  Chart cpu{.from = started};
  Chart memory{.from = started, .least_top = 0, .look = Look::memory, .label = size_label};
  for (const SeriesPoint& point : series) {
    cpu.points.push_back({point.until, point.cpu_percent});
    memory.points.push_back({point.until, point.max_memory});
  }
  lines.emplace_back("CPU", Look::cpu).add(", as percent of a core", Look::faint);
  append(lines, cpu.draw(canvas.width, canvas.chart_height()));
  lines.emplace_back("Memory", Look::memory).add(", each page once", Look::faint);
  append(lines, memory.draw(canvas.width, canvas.chart_height()));
  lines.push_back(cpu.time_axis(canvas.width, canvas.now));
  return lines;
}

Lines newest_run(const JobResources& resources, bool has_run, const Canvas& canvas) {
  if (!resources.monitored) return canvas.paragraph(kUnmonitored);
  if (!resources.live.empty())
    return run_charts("Running now", resources.live.back().started_at, resources.live.back().series,
                      canvas);
  if (resources.runs.empty())
    return canvas.paragraph(has_run ? "Its last run was not measured." : "It has not run yet.");
  const MeasuredRun& last = resources.runs.back();
  return run_charts("Last run", last.started_at,
                    from_json<Resources>(last.resources.text).value_or(Resources()).series, canvas);
}

// A bar for each run, the newest at the right.
template <typename Value>
Line trend(const char* name, const std::vector<std::optional<Value>>& values, Look look,
           std::string (*format)(std::optional<Value>), int width) {
  using Real = std::conditional_t<std::integral<Value>, double, Value>;
  const std::optional<Value> most = std::ranges::max(values);
  Line line(name, Look::faint);
  line.pad_to(10);
  const Line scale("  up to " + format(most), Look::faint);
  const auto shown = std::min<std::ptrdiff_t>(std::max(width - line.width() - scale.width(), 1),
                                              std::ssize(values));
  for (auto value = values.end() - shown; value != values.end(); ++value)
    line.add(*value ? bar_of(static_cast<Real>(**value) / static_cast<Real>(*most)) : " ", look);
  return line.add(scale);
}

Lines trends(const std::vector<Run>& runs, int width) {
  std::vector<std::optional<Seconds>> wall;
  std::vector<std::optional<Seconds>> cpu;
  std::vector<std::optional<Bytes>> memory;
  for (const Run& run : runs) {
    wall.push_back(run.duration);
    cpu.push_back(run.used(&Resources::cpu_total_seconds));
    memory.push_back(run.used(&Resources::max_memory_bytes));
  }
  return {heading("Trends", "over " + counted(runs.size(), "run", "runs")),
          trend("Wall", wall, Look::plain, duration_cell, width),
          trend("CPU", cpu, Look::cpu, duration_cell, width),
          trend("Memory", memory, Look::memory, size_cell, width)};
}

Lines recent_runs(const std::vector<Run>& runs, const Canvas& canvas) {
  const Table table({{"STARTED", 12},
                     {"OUTCOME", 11},
                     {"WALL", 10, true},
                     {"CPU", 10, true},
                     {"MEMORY", 9, true},
                     {"WORKERS", 15},
                     {"", 9}},
                    canvas.width);
  Lines lines{heading("Recent runs"), table.titles()};
  for (const Run& run : runs | std::views::reverse) {
    const auto& used = run.resources;
    lines.push_back(table.row({Line(clock_time(*run.started_at, canvas.now)),
                               outcome_cell(*run.outcome), Line(duration_cell(run.duration)),
                               Line(duration_cell(run.used(&Resources::cpu_total_seconds))),
                               Line(size_cell(run.used(&Resources::max_memory_bytes))),
                               Line(used && used->workers ? used->workers->verdict : "-"),
                               Line(used && !used->exact ? "not exact" : "", Look::faint)}));
  }
  return lines;
}

}  // namespace

Lines draw_resources(const JobResources& resources, const std::vector<Run>& finished,
                     const Canvas& canvas) {
  Lines lines = newest_run(resources, !finished.empty(), canvas);
  if (finished.size() > 1) append_section(lines, trends(finished, canvas.width));
  if (!finished.empty()) append_section(lines, recent_runs(finished, canvas));
  return lines;
}

}  // namespace tidemark::top
