#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "model/json.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

// The run is the trace's one process. Each process of the tree is a thread of it.
constexpr int kRun = 1;

long long microseconds(Seconds time) { return std::llround(time.count() * 1e6); }
double mebibytes(Bytes size) { return static_cast<double>(size) / kMiB; }

Json event(std::string_view phase, std::string_view name, Count track, Seconds at, Json arguments) {
  return {{"ph", phase},  {"name", name},           {"pid", kRun},
          {"tid", track}, {"ts", microseconds(at)}, {"args", std::move(arguments)}};
}

}  // namespace

void format_trace(const RunRecord& record, const std::function<void(std::string_view)>& write) {
  write("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" +
        dump(event("M", "process_name", 0, {}, {{"name", join(record.command)}})));
  const auto add = [&](const Json& next) { write(",\n" + dump(next)); };
  if (const auto& used = record.resources) {
    for (const ProcessRecord& process : used->top_processes) {
      add(event("M", "thread_name", process.id, {},
                {{"name", fmt::format("{} {}", process.name, process.pid)}}));
      Json life = event("X", process.name, process.id, process.start, to_json(process));
      life["dur"] = microseconds(process.end.value_or(record.duration) - process.start);
      add(life);
    }
    Seconds from{};
    const auto count = [&](const SeriesPoint& point) {
      add(event("C", "CPU", 0, from, {{"percent", point.cpu_percent}}));
      add(event("C", "Memory", 0, from, {{"MiB", mebibytes(point.max_memory)}}));
      add(event("C", "Summed RSS", 0, from, {{"MiB", mebibytes(point.max_rss)}}));
      from = point.until;
    };
    for (const SeriesPoint& point : used->series) count(point);
    if (!used->series.empty()) count(used->series.back());  // Gives the last bucket its width.
    add(event("i", "Peak memory", 0, used->max_memory_at.value_or(record.duration),
              {{"MiB", mebibytes(used->max_memory)}}));
  }
  write("\n]}\n");
}

}  // namespace tidemark
