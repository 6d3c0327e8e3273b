#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

template <typename Args>
struct TraceEvent {
  std::string_view ph;
  std::string_view name;
  int pid = 1;  // The run is the trace's one process. Each process of the tree is a thread of it.
  Count tid = 0;
  long long ts = 0;
  Args args;
  Omittable<long long> dur;

  BOOST_DESCRIBE_CLASS(TraceEvent, (), (ph, name, pid, tid, ts, args, dur), (), ())
};

long long microseconds(Seconds time) { return std::llround(time.count() * 1e6); }
double mebibytes(Bytes size) { return static_cast<double>(size) / kMiB; }

std::string name_event(std::string_view kind, Count track, const std::string& name) {
  return to_json(
      TraceEvent<Variables>{.ph = "M", .name = kind, .tid = track, .args = {{"name", name}}});
}

std::string figure_event(std::string_view phase, std::string_view name, Seconds at,
                         const char* unit, double figure) {
  return to_json(TraceEvent<std::map<std::string, double>>{
      .ph = phase, .name = name, .ts = microseconds(at), .args = {{unit, figure}}});
}

std::string life_event(const ProcessRecord& process, Seconds run_end) {
  const Seconds life = process.end_seconds.value_or(run_end) - process.start_seconds;
  return to_json(TraceEvent<ProcessRecord>{.ph = "X",
                                           .name = process.name,
                                           .tid = process.id,
                                           .ts = microseconds(process.start_seconds),
                                           .args = process,
                                           .dur = microseconds(life)});
}

}  // namespace

void format_trace(const RunRecord& record, const std::function<void(std::string_view)>& write) {
  write("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" +
        name_event("process_name", 0, join(record.command)));
  const auto add = [&](const std::string& event) { write(",\n" + event); };
  if (const auto& used = record.resources) {
    const Seconds end = record.duration.value_or(Seconds());
    for (const ProcessRecord& process : used->top_processes) {
      add(name_event("thread_name", process.id, fmt::format("{} {}", process.name, process.pid)));
      add(life_event(process, end));
    }
    Seconds from{};
    const auto count = [&](const SeriesPoint& point) {
      add(figure_event("C", "CPU", from, "percent", point.cpu_percent));
      add(figure_event("C", "Memory", from, "MiB", mebibytes(point.max_memory)));
      add(figure_event("C", "Summed RSS", from, "MiB", mebibytes(point.max_rss)));
      from = point.until - record.started_at.value_or(Moment());
    };
    for (const SeriesPoint& point : used->series) count(point);
    if (!used->series.empty()) count(used->series.back());  // Gives the last bucket its width.
    add(figure_event("i", "Peak memory", used->max_memory_at_seconds.value_or(end), "MiB",
                     mebibytes(used->max_memory_bytes.value_or(0))));
  }
  write("\n]}\n");
}

}  // namespace tidemark
