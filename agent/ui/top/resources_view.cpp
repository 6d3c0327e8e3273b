#include <ranges>

#include "ui/text/table.h"
#include "ui/top/job_views.h"

namespace tidemark::top {
namespace {

constexpr std::size_t kCpuColumn = 1;
constexpr std::size_t kMemoryColumn = 3;

std::string size_label(double bytes) {
  return format_size(static_cast<Bytes>(std::clamp(bytes, 0.0, 1e18)));
}

Lines run_charts(const Json& run, const Json& series, std::string_view title,
                 const Canvas& canvas) {
  const double started = time_in(json_field(run, "started_at")).value_or(0);
  Lines lines{heading(title, "started " + relative_time(started, canvas.now))};
  if (series.empty()) {
    lines.emplace_back("It has no samples to chart.", Look::faint);
    return lines;
  }
  Chart cpu = Chart::of(series, kCpuColumn, started);
  cpu.least_top = 100;
  cpu.look = Look::cpu;
  cpu.label = [](double percent) { return percent_cell(percent); };
  Chart memory = Chart::of(series, kMemoryColumn, started);
  memory.look = Look::memory;
  memory.label = size_label;

  lines.emplace_back("CPU", Look::cpu).add(", as percent of a core", Look::faint);
  append(lines, cpu.draw(canvas.width, canvas.chart_height()));
  lines.emplace_back("Memory", Look::memory).add(", each page once", Look::faint);
  append(lines, memory.draw(canvas.width, canvas.chart_height()));
  lines.push_back(cpu.time_axis(canvas.width, canvas.now));
  return lines;
}

// A bar for each run, the newest at the right.
Line trend(const char* name, const std::vector<Json>& values, Look look,
           std::string (*format)(const Json&), int width) {
  const Json most = std::ranges::max(values, {}, number_in);
  Line line(name, Look::faint);
  line.pad_to(10);
  const Line scale("  up to " + format(most), Look::faint);
  const int room = std::max(width - line.width() - scale.width(), 1);
  for (const Json& value :
       values | std::views::drop(std::max<std::ptrdiff_t>(std::ssize(values) - room, 0)))
    line.add(value.is_number() ? bar_of(number_in(value) / number_in(most)) : " ", look);
  return line.add(scale);
}

Lines trends(const Json& runs, int width) {
  std::vector<Json> wall;
  std::vector<Json> cpu;
  std::vector<Json> memory;
  for (const Json& run : runs) {
    wall.push_back(json_field(run, "duration"));
    cpu.push_back(json_field(run, "resources", "cpu_total_seconds"));
    memory.push_back(json_field(run, "resources", "max_memory_bytes"));
  }
  return {heading("Trends", "over " + counted(runs.size(), "run", "runs")),
          trend("Wall", wall, Look::plain, duration_cell, width),
          trend("CPU", cpu, Look::cpu, duration_cell, width),
          trend("Memory", memory, Look::memory, size_cell, width)};
}

Lines recent_runs(const Json& runs, const Canvas& canvas) {
  const Table table({{"STARTED", 12},
                     {"OUTCOME", 11},
                     {"WALL", 10, true},
                     {"CPU", 10, true},
                     {"MEMORY", 9, true},
                     {"WORKERS", 15},
                     {"", 9}},
                    canvas.width);
  Lines lines{heading("Recent runs"), table.titles()};
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const Json& used = json_field(*run, "resources");
    lines.push_back(table.row(
        {Line(clock_time(time_in(json_field(*run, "started_at")).value_or(0), canvas.now)),
         outcome_cell(text_in(json_field(*run, "outcome"))),
         Line(duration_cell(json_field(*run, "duration"))),
         Line(duration_cell(json_field(used, "cpu_total_seconds"))),
         Line(size_cell(json_field(used, "max_memory_bytes"))),
         Line(word_cell(json_field(used, "workers", "verdict"))),
         Line(json_field(used, "exact") == false ? "not exact" : "", Look::faint)}));
  }
  return lines;
}

}  // namespace

Lines draw_resources(const Json& resources, const Json& runs, const Canvas& canvas) {
  const Json& live = json_field(resources, "live");
  const Json& measured = json_field(resources, "runs");
  const Json& finished = json_field(runs, "runs");
  Lines lines;
  if (json_field(resources, "monitored") == false)
    lines = canvas.paragraph(kUnmonitored);
  else if (!live.empty())
    lines = run_charts(live.back(), json_field(live.back(), "series"), "Running now", canvas);
  else if (!measured.empty())
    lines = run_charts(measured.back(), json_field(measured.back(), "resources", "series"),
                       "Last run", canvas);
  else
    lines = canvas.paragraph(finished.empty() ? "It has not run yet."
                                              : "Its last run was not measured.");

  if (finished.size() > 1) {
    lines.emplace_back();
    append(lines, trends(finished, canvas.width));
  }
  if (!finished.empty()) {
    lines.emplace_back();
    append(lines, recent_runs(finished, canvas));
  }
  return lines;
}

}  // namespace tidemark::top
