#include <array>
#include <functional>
#include <tuple>

#include "ui/text/table.h"
#include "ui/top/job_views.h"

namespace tidemark::top {
namespace {

Look look_of_level(const Json& level) {
  if (level == "hot") return Look::bad;
  if (level == "above") return Look::warning;
  return level == "asleep" ? Look::faint : Look::cpu;
}

std::string covered_by(const Json& view) {
  const std::string length = duration_cell(json_field(view, "workers", "span_seconds"));
  if (json_field(view, "state") == "finished") return "The last run, of " + length + '.';
  if (json_field(view, "first_look") == true)
    return "A first look, at all " + length + " of the run, until 30 s of readings exist.";
  return "Over the last " + length + '.';
}

Lines verdict_lines(const Json& view, const Canvas& canvas) {
  const Json& workers = json_field(view, "workers");
  Lines lines =
      canvas.paragraph(text_in(json_field(workers, "headline")),
                       json_field(workers, "severity") == "warning" ? Look::warning : Look::bold);
  std::vector<std::string> sentences;
  for (const Json& sentence : json_field(workers, "detail")) sentences.push_back(text_in(sentence));
  if (const Json& advice = json_field(workers, "advice"); advice.is_string())
    sentences.push_back(advice);
  append(lines, canvas.paragraph(join(sentences)));
  if (const Json& command = json_field(workers, "command"); command.is_string())
    lines.emplace_back("$ ", Look::faint).add(text_in(command), Look::bold);
  append(lines, canvas.paragraph(covered_by(view), Look::faint));
  return lines;
}

// A note that has no room beside its row goes under it, whole.
void add_noted_row(Lines& lines, const Table& table, Lines cells, int width) {
  const Line note = cells.back();
  const bool has_column = table.shown() == cells.size();
  cells.back() = Line();
  Line row = table.row(std::move(cells));
  const bool beside = has_column && row.width() + note.width() <= width;
  lines.push_back(beside ? row.add(note) : row);
  if (beside || note.width() == 0) return;
  for (const Line& part : note.wrapped(width - 2)) lines.emplace_back("  ").add(part);
}

Lines busiest_workers(const Json& workers, int width) {
  const int meter_width = std::clamp(width - 70, 6, 30);
  const Table table({{"THREAD", 15},
                     {"TID", 7, true},
                     {"CORE", 4, true},
                     {"", meter_width},
                     {"WAITED", 9, true},
                     {"", 0}},
                    width);
  Lines lines{heading("Busiest workers"), table.titles()};
  for (const Json& worker : json_field(workers, "busiest")) {
    const Json& percent = json_field(worker, "percent");
    add_noted_row(
        lines, table,
        {Line(text_in(json_field(worker, "name"))), Line(word_cell(json_field(worker, "tid"))),
         Line(percent_cell(percent), Look::bold),
         meter(number_in(percent) / 100, meter_width, look_of_level(json_field(worker, "level"))),
         Line(duration_cell(json_field(worker, "wait_seconds"))),
         Line(text_in(json_field(worker, "note")), Look::faint)},
        width);
  }
  if (const Json& rest = json_field(workers, "rest"); rest.is_object()) {
    const std::string least = percent_cell(json_field(rest, "min_percent"));
    const std::string most = percent_cell(json_field(rest, "max_percent"));
    lines.emplace_back(
        fmt::format("and {} more, at {} of a core", word_cell(json_field(rest, "count")),
                    least == most ? most : least + " to " + most),
        Look::faint);
  }
  return lines;
}

Line worker_bars(const Json& bars, int room) {
  Line line;
  if (!bars.is_array() || bars.empty()) return line;
  const double most = number_in(json_field(bars.front(), "cpu_seconds"));
  const std::size_t count = std::min<std::size_t>(bars.size(), room);
  for (std::size_t i = 0; i < count; ++i) {
    const Json& bar = bars[i == 0 ? 0 : i * (bars.size() - 1) / (count - 1)];
    line.add(bar_of(number_in(json_field(bar, "cpu_seconds")) / most),
             look_of_level(json_field(bar, "level")));
  }
  return line;
}

Lines where_it_went(const Json& rows, std::string_view since, int width) {
  int label_width = 15;
  int bars_width = 7;
  for (const Json& row : rows) {
    label_width = std::max(label_width, Line(text_in(json_field(row, "label"))).width());
    bars_width = std::max(bars_width, static_cast<int>(json_field(row, "bars").size()));
  }
  bars_width = std::min(bars_width, std::max(width / 6, 7));
  const Table table({{"PROGRAM OR POOL", std::min(label_width, std::max(width / 3, 15))},
                     {"SHARE", 5, true},
                     {"CPU", 9, true},
                     {"THREADS", 7, true},
                     {"WORKERS", bars_width},
                     {"EXTRA", 9, true},
                     {"", 0}},
                    width);
  Lines lines{heading("Where the CPU went", since), table.titles()};
  for (const Json& row : rows) {
    const Json& extra = json_field(row, "hottest", "extra_seconds");
    add_noted_row(lines, table,
                  {Line(text_in(json_field(row, "label"))),
                   Line(percent_cell(json_field(row, "share_percent")), Look::bold),
                   Line(duration_cell(json_field(row, "cpu_seconds"))),
                   Line(word_cell(json_field(row, "threads"))),
                   worker_bars(json_field(row, "bars"), bars_width),
                   Line(extra.is_null() ? "" : duration_cell(extra)),
                   Line(text_in(json_field(row, "note")),
                        json_field(row, "skewed") == true ? Look::bad : Look::faint)},
                  width);
  }
  return lines;
}

Lines worker_charts(const Json& points, const Canvas& canvas) {
  constexpr auto kCharts = std::to_array<std::tuple<std::size_t, const char*, const char*>>(
      {{1, "CPU", "the allocation"},
       {3, "Busiest worker", "a core"},
       {4, "Other workers' average", "a core"}});
  Lines lines{heading("Over time", "each point covers a trailing 30 s")};
  Chart chart;
  for (const auto& [column, name, whole] : kCharts) {
    chart = Chart::of(points, column, number_in(points[0][0]) - 5);
    if (column > 1 && chart.highest() == 0) continue;
    chart.least_top = 100;
    chart.look = Look::cpu;
    chart.label = [](double percent) { return percent_cell(percent); };
    lines.emplace_back(name, Look::cpu).add(fmt::format(", as percent of {}", whole), Look::faint);
    append(lines, chart.draw(canvas.width, std::min(canvas.chart_height(), 3)));
  }
  lines.push_back(chart.time_axis(canvas.width, canvas.now));
  return lines;
}

// Why there is nothing to show, or that what shows is old.
Lines state_of_view(const Json& view, const Canvas& canvas) {
  const Json& state = json_field(view, "state");
  if (state == "unmonitored") return canvas.paragraph(kUnmonitored);
  if (state == "waiting") return canvas.paragraph("Waiting for the first reading…", Look::faint);
  if (state == "paused")
    return canvas.paragraph("Reading has paused after 10 minutes. Press r to resume.",
                            Look::warning);
  return json_field(view, "workers").is_object()
             ? Lines()
             : canvas.paragraph("Its last run was not measured.");
}

Line process_state(const Json& process) {
  if (json_field(process, "oom_killed") == true) return Line("OOM-killed", Look::bad);
  if (json_field(process, "end_seconds").is_null()) return Line("running", Look::good);
  if (const Json& signal = json_field(process, "signal"); !signal.is_null())
    return Line("signal " + word_cell(signal), Look::bad);
  const Json& code = json_field(process, "exit_code");
  return Line(code.is_null() ? "ended" : "exit " + word_cell(code),
              number_in(code) == 0 ? Look::faint : Look::bad);
}

}  // namespace

Lines draw_workers(const Json& workers, bool since_opened, const Canvas& canvas) {
  Lines lines = state_of_view(workers, canvas);
  const Json& judged = json_field(workers, "workers");
  if (!judged.is_object()) return lines;
  const auto add_section = [&](const Lines& section) {
    if (!lines.empty()) lines.emplace_back();
    append(lines, section);
  };
  add_section(verdict_lines(workers, canvas));
  if (!json_field(judged, "busiest").empty()) add_section(busiest_workers(judged, canvas.width));
  since_opened &= json_field(workers, "since_opened").is_object();
  add_section(
      where_it_went(json_field(workers, since_opened ? "since_opened" : "since_start", "rows"),
                    since_opened ? "since this view opened" : "since the run began", canvas.width));
  if (const Json& points = json_field(workers, "chart"); !points.empty())
    add_section(worker_charts(points, canvas));
  return lines;
}

Lines draw_processes(const Json& workers, const Canvas& canvas) {
  Lines lines = state_of_view(workers, canvas);
  std::vector<const Json*> processes;
  for (const Json& process : json_field(workers, "processes")) processes.push_back(&process);
  if (processes.empty()) return lines;
  std::ranges::stable_sort(processes, std::greater(), [](const Json* process) {
    return std::tuple(json_field(*process, "end_seconds").is_null(),
                      number_in(json_field(*process, "cpu_percent")),
                      number_in(json_field(*process, "cpu_seconds")));
  });
  const Table table({{"PID", 7, true},
                     {"STATE", 10},
                     {"CPU", 5, true},
                     {"TIME", 9, true},
                     {"RSS", 9, true},
                     {"PEAK", 9, true},
                     {"COMMAND", 10}},
                    canvas.width);
  lines.push_back(table.titles());
  for (const Json* process : processes)
    lines.push_back(
        table.row({Line(word_cell(json_field(*process, "pid"))), process_state(*process),
                   Line(percent_cell(json_field(*process, "cpu_percent")), Look::cpu),
                   Line(duration_cell(json_field(*process, "cpu_seconds"))),
                   Line(size_cell(json_field(*process, "rss_bytes")), Look::memory),
                   Line(size_cell(json_field(*process, "max_rss_bytes"))),
                   Line(text_in(json_field(*process, "command")))}));
  return lines;
}

}  // namespace tidemark::top
