// The Workers and Processes tabs of a job.
#include <array>
#include <tuple>

#include "ui/top/job_page.h"

namespace tidemark::top {
namespace {

Look look_of_level(Level level) {
  if (level == Level::hot) return Look::bad;
  if (level == Level::above) return Look::warning;
  return level == Level::asleep ? Look::faint : Look::cpu;
}

std::string covered_by(const WorkersView& view, Seconds span) {
  const std::string length = format_duration(span);
  if (view.state == ViewState::finished) return "The last run, of " + length + '.';
  if (view.first_look)
    return "A first look, at all " + length + " of the run, until 30 s of readings exist.";
  return "Over the last " + length + '.';
}

Lines verdict_lines(const WorkersView& view, const Workers& workers, const Canvas& canvas) {
  Lines lines = canvas.paragraph(workers.headline,
                                 workers.severity == "warning" ? Look::warning : Look::bold);
  std::vector<std::string> sentences = workers.detail;
  if (workers.advice) sentences.push_back(*workers.advice);
  append(lines, canvas.paragraph(join(sentences)));
  if (workers.command) lines.emplace_back("$ ", Look::faint).add(*workers.command, Look::bold);
  append(lines, canvas.paragraph(covered_by(view, workers.span_seconds), Look::faint));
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

Lines busiest_workers(const Workers& workers, int width) {
  const int meter_width = std::clamp(width - 70, 6, 30);
  const Table table({{"THREAD", 15},
                     {"TID", 7, true},
                     {"CORE", 4, true},
                     {"", meter_width},
                     {"WAITED", 9, true},
                     {"", 0}},
                    width);
  Lines lines{heading("Busiest workers"), table.titles()};
  for (const Worker& worker : workers.busiest)
    add_noted_row(
        lines, table,
        {Line(worker.name), Line(cell(worker.tid)), Line(percent_cell(worker.percent), Look::bold),
         meter(worker.percent / 100, meter_width, look_of_level(worker.level)),
         Line(duration_cell(worker.wait_seconds)), Line(worker.note, Look::faint)},
        width);
  if (const auto& rest = workers.rest) {
    const std::string least = percent_cell(rest->min_percent);
    const std::string most = percent_cell(rest->max_percent);
    lines.emplace_back(fmt::format("and {} more, at {} of a core", rest->count,
                                   least == most ? most : least + " to " + most),
                       Look::faint);
  }
  return lines;
}

Line worker_bars(const std::vector<CpuBar>& bars, int room) {
  Line line;
  const std::size_t count = std::min<std::size_t>(bars.size(), room);
  for (std::size_t i = 0; i < count; ++i) {
    const CpuBar& bar = bars[i == 0 ? 0 : i * (bars.size() - 1) / (count - 1)];
    line.add(bar_of(bar.cpu_seconds / bars.front().cpu_seconds), look_of_level(bar.level));
  }
  return line;
}

Lines where_it_went(const std::vector<CpuRow>& rows, std::string_view since, int width) {
  int label_width = 15;
  int bars_width = 7;
  for (const CpuRow& row : rows) {
    label_width = std::max(label_width, Line(row.label).width());
    bars_width = std::max(bars_width, static_cast<int>(row.bars.size()));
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
  for (const CpuRow& row : rows)
    add_noted_row(lines, table,
                  {Line(row.label), Line(percent_cell(row.share_percent), Look::bold),
                   Line(format_duration(row.cpu_seconds)), Line(cell(row.threads)),
                   worker_bars(row.bars, bars_width),
                   Line(row.hottest ? format_duration(row.hottest->extra_seconds) : ""),
                   Line(row.note, row.skewed ? Look::bad : Look::faint)},
                  width);
  return lines;
}

Lines worker_charts(const std::vector<WorkerPoint>& points, const Canvas& canvas) {
  constexpr std::array kCharts{
      std::tuple(&WorkerPoint::cpu, "CPU", "the allocation"),
      std::tuple(&WorkerPoint::busiest, "Busiest worker", "a core"),
      std::tuple(&WorkerPoint::others, "Other workers' average", "a core")};
  Lines lines{heading("Over time", "each point covers a trailing 30 s")};
  Chart chart{.from = points.front().time - Seconds(5)};
  for (const auto& [figure, name, whole] : kCharts) {
    chart.points.clear();
    for (const WorkerPoint& point : points) chart.points.push_back({point.time, point.*figure});
    if (figure != &WorkerPoint::cpu && chart.highest() == 0) continue;
    lines.emplace_back(name, Look::cpu).add(fmt::format(", as percent of {}", whole), Look::faint);
    append(lines, chart.draw(canvas.width, std::min(canvas.chart_height(), 3)));
  }
  lines.push_back(chart.time_axis(canvas.width, canvas.now));
  return lines;
}

// Says why there is nothing to show, or that the figures are old.
Lines state_of_view(const WorkersView& view, const Canvas& canvas) {
  if (view.state == ViewState::unmonitored) return canvas.paragraph(kUnmonitored);
  if (view.state == ViewState::waiting)
    return canvas.paragraph("Waiting for the first reading…", Look::faint);
  if (view.state == ViewState::paused)
    return canvas.paragraph("Reading has paused after 10 minutes. Press r to resume.",
                            Look::warning);
  return view.workers ? Lines() : canvas.paragraph("Its last run was not measured.");
}

Line process_state(const ProcessRecord& process) {
  if (process.oom_killed) return Line("OOM-killed", Look::bad);
  if (!process.end_seconds) return Line("running", Look::good);
  if (process.signal) return Line("signal " + cell(process.signal), Look::bad);
  return Line(process.exit_code ? "exit " + cell(process.exit_code) : "ended",
              process.exit_code.value_or(0) == 0 ? Look::faint : Look::bad);
}

}  // namespace

Lines draw_workers(const WorkersView& view, bool since_opened, const Canvas& canvas) {
  Lines lines = state_of_view(view, canvas);
  if (!view.workers) return lines;
  append_section(lines, verdict_lines(view, *view.workers, canvas));
  if (!view.workers->busiest.empty())
    append_section(lines, busiest_workers(*view.workers, canvas.width));
  const bool recent = since_opened && view.since_opened;
  const char* since = recent ? "since this view opened" : "since the run began";
  if (const auto& cpu = recent ? view.since_opened : view.since_start)
    append_section(lines, where_it_went(cpu->rows, since, canvas.width));
  if (!view.chart.empty()) append_section(lines, worker_charts(view.chart, canvas));
  return lines;
}

Lines draw_processes(const WorkersView& view, const Canvas& canvas) {
  Lines lines = state_of_view(view, canvas);
  std::vector<LiveProcess> processes = view.processes;
  if (processes.empty()) return lines;
  std::ranges::stable_sort(processes, std::greater(), [](const LiveProcess& process) {
    return std::tuple(!process.end_seconds, process.cpu_percent.value_or(0), process.cpu_seconds);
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
  for (const LiveProcess& process : processes)
    lines.push_back(table.row({Line(cell(process.pid)), process_state(process),
                               Line(percent_cell(process.cpu_percent), Look::cpu),
                               Line(format_duration(process.cpu_seconds)),
                               Line(size_cell(process.rss_bytes), Look::memory),
                               Line(format_size(process.max_rss_bytes)), Line(process.command)}));
  return lines;
}

}  // namespace tidemark::top
