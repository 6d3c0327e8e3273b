#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "base/units.h"
#include "model/usage.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

constexpr std::size_t kSparklineWidth = 48;
constexpr std::size_t kNamedPrograms = 3;
constexpr std::size_t kUsualFigureWidth = 11;

std::string limit_option(Limit limit) {
  constexpr std::array kOptions{"--timeout", "--max-cpu-time", "--max-memory"};
  return kOptions.at(static_cast<std::size_t>(limit));
}

// Each column is the highest of the values under it.
std::string sparkline(const std::vector<double>& values) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double top = std::max(std::ranges::max(values), 1e-9);
  std::vector<double> columns(std::min(values.size(), kSparklineWidth));
  for (std::size_t i = 0; i < values.size(); ++i) {
    double& column = columns[i * columns.size() / values.size()];
    column = std::max(column, values[i]);
  }
  std::string line;
  for (const double column : columns)
    line += kBars.at(std::lround(column / top * (kBars.size() - 1)));
  return line;
}

// A program's part of the run's CPU time or peak memory.
struct ProgramPart {
  double size;
  std::string text;
};

class Summary {
 public:
  Summary(const RunRecord& record, TextStyle style) : record_(record), style_(style) {
    if (record.resources && record.resources->workers)
      figure_width_ = std::max(figure_width_, record.resources->workers->verdict.size() + 1);
  }

  std::string write() {
    heading();
    row("wall", duration_cell(record_.duration), "");
    if (record_.grant) grant(*record_.grant);
    if (const auto& used = record_.resources) {
      cpu(*used);
      if (used->workers) workers(*used->workers);
      memory(*used);
      if (record_.jobserver) jobserver(*record_.jobserver);
      charts(*used);
      programs(*used);
      warnings(*used);
    }
    if (record_.error) warn("not measured: " + *record_.error);
    return std::move(text_);
  }

 private:
  void line(std::string_view label, std::string_view rest) {
    text_ += fmt::format("  {} {}\n", paint(style_, Ink::faint, fmt::format("{:<9}", label)), rest);
  }

  void row(std::string_view label, std::string_view figure, std::string_view detail,
           Ink ink = Ink::bold) {
    const std::string padded = fmt::format("{:<{}}", figure, detail.empty() ? 0 : figure_width_);
    line(label, paint(style_, ink, padded) + std::string(detail));
  }

  void warn(std::string_view warning) {
    text_ += "  " + paint(style_, Ink::yellow, printable(warning)) + '\n';
  }

  void heading() {
    std::string ending = record_.exit_code || record_.signal
                             ? describe_exit(record_.exit_code, record_.signal)
                             : "attached";
    if (record_.limit)
      ending = fmt::format("ended by {} ({})", limit_option(*record_.limit), ending);
    std::string source;
    if (const auto& used = record_.resources)
      source = fmt::format("  {}, {}", used->source == "ebpf" ? "eBPF" : "/proc",
                           used->exact ? "exact" : "exact: false");
    const std::size_t room =
        style_.columns - std::min(style_.columns, ending.size() + source.size() + 2);
    text_ += fmt::format(
        "{}  {}{}\n",
        paint(style_, Ink::bold, printable(join(record_.command), std::max<std::size_t>(room, 20))),
        paint(style_, record_.outcome == Outcome::success ? Ink::green : Ink::red, ending),
        paint(style_, Ink::faint, source));
  }

  void cpu(const Resources& used) {
    const Seconds total = used.cpu_total_seconds.value_or(Seconds());
    row("CPU", format_duration(total),
        fmt::format("{:.2f} cores; {:.0f}% in the kernel; {}{}",
                    part_of(total, record_.duration.value_or(Seconds())),
                    100 * part_of(used.cpu_system_seconds.value_or(Seconds()), total),
                    used.source == "ebpf" ? "" : "at least ",
                    counted(used.processes.value_or(0), "process", "processes")));
  }

  // The record holds the gist only within the headline, after the verdict's title and a colon.
  void workers(const Workers& judged) {
    std::string gist =
        printable(trim(std::string_view(judged.headline).substr(judged.headline.find(':') + 1)));
    if (judged.command) gist += "; " + *judged.command;
    row("workers", judged.verdict, gist, judged.severity == "warning" ? Ink::yellow : Ink::bold);
  }

  void memory(const Resources& used) {
    const Bytes peak = used.max_memory_bytes.value_or(0);
    const Bytes mapped = used.max_mapped_bytes.value_or(0);
    std::string detail = used.max_memory_at_seconds
                             ? "peak at " + duration_cell(used.max_memory_at_seconds)
                             : "peak at the end";
    // Mapped files and summed RSS are shown only when they are large beside the peak.
    const Bytes notable = std::max(peak / 4, 16 * kMiB);
    if (mapped > notable) detail += fmt::format("; {} more mapped", format_size(mapped));
    if (used.max_rss_bytes > peak + mapped + notable)
      detail += "; RSS sums to " + size_cell(used.max_rss_bytes);
    row("memory", format_size(peak), detail);
    // A job that was cut short had not reached its peak.
    const bool cut_short = record_.limit == Limit::max_memory || used.oom_kills > 0;
    row("request", fmt::format("{} MiB", used.suggested_memory_bytes.value_or(0) / kMiB),
        cut_short ? "or more: it ran out of memory" : "");
  }

  void grant(const PoolGrant& got) {
    row("queued", format_duration(got.granted_at.value_or(got.asked_at) - got.asked_at),
        got.gpus.empty() ? "" : "given GPU " + printable(join(got.gpus, ",")));
  }

  void jobserver(const JobserverUse& served) {
    std::string detail = "budget " + format_size(served.budget_bytes);
    if (served.largest_job_bytes) detail += "; largest job " + size_cell(served.largest_job_bytes);
    if (served.withheld_seconds > Seconds::zero())
      detail += "; held back " + format_duration(served.withheld_seconds);
    row("jobs", fmt::format("{} of {}", served.most_jobs, served.slots), detail);
  }

  void charts(const Resources& used) {
    if (used.series.size() < 3) return;
    std::vector<double> cpu;
    std::vector<double> memory;
    for (const SeriesPoint& point : used.series) {
      cpu.push_back(point.cpu_percent);
      memory.push_back(static_cast<double>(point.max_memory));
    }
    // The last bucket can be an instant, whose rate says nothing.
    cpu.back() = std::min(cpu.back(), *std::max_element(cpu.begin(), cpu.end() - 1));
    line("over time", paint(style_, Ink::cyan, sparkline(cpu)) + " CPU");
    line("", paint(style_, Ink::cyan, sparkline(memory)) + " memory");
  }

  void programs(const Resources& used) {
    if (used.processes < 2) return;
    std::vector<ProgramPart> cpu;
    const Bytes shared = used.max_memory_shared_bytes.value_or(0);
    std::vector<ProgramPart> peak{
        {static_cast<double>(shared), "shared memory " + format_size(shared)}};
    for (const ProgramRecord& program : used.programs) {
      const std::string name = printable(program.name) + ' ';
      cpu.push_back({program.cpu_seconds.count(),
                     name + format_duration(program.cpu_seconds) +
                         (program.processes > 1 ? fmt::format(" (×{})", program.processes) : "")});
      peak.push_back({static_cast<double>(program.peak_share_bytes),
                      name + format_size(program.peak_share_bytes)});
    }
    leaders("most CPU", cpu, used.cpu_total_seconds.value_or(Seconds()).count());
    leaders("at peak", peak, static_cast<double>(used.max_memory_bytes.value_or(0)));
  }

  void leaders(std::string_view label, std::vector<ProgramPart>& parts, double whole) {
    std::ranges::stable_sort(parts, std::greater(), &ProgramPart::size);
    std::vector<std::string> named;
    for (const ProgramPart& part : parts)
      if (named.size() < kNamedPrograms && part.size > whole / 100) named.push_back(part.text);
    if (!named.empty()) line(label, join(named, ", "));
  }

  void warnings(const Resources& used) {
    if (used.oom_kills.value_or(0) > 0)
      warn("the OOM killer ended " + counted(*used.oom_kills, "process", "processes"));
    const bool spawned = record_.exit_code || record_.signal;
    if (used.survivors > 0 && spawned)
      warn(counted(*used.survivors, "process is", "processes are") +
           " still running; --wait-tree waits for them");
    for (const std::string& reason : used.inexact_reasons) warn(reason);
    for (const std::string& note : used.notes) warn(note);
    if (used.exact && !used.detail_complete && used.notes.empty())
      warn("the totals are exact, but some processes are missing from the lists");
  }

  const RunRecord& record_;
  TextStyle style_;
  std::size_t figure_width_ = kUsualFigureWidth;
  std::string text_;
};

}  // namespace

std::string format_summary(const RunRecord& record, TextStyle style) {
  return Summary(record, style).write();
}

std::string describe_exit(std::optional<int> exit_code, std::optional<int> signal) {
  if (!signal) return fmt::format("exit {}", exit_code.value_or(0));
  const char* name = sigabbrev_np(*signal);
  return name != nullptr ? fmt::format("killed by SIG{}", name)
                         : fmt::format("killed by signal {}", *signal);
}

std::string describe_exit(const ProcessRecord& process) {
  if (process.oom_killed) return "OOM-killed";
  if (!process.end_seconds) return "running";
  return process.exit_code || process.signal ? describe_exit(process.exit_code, process.signal)
                                             : "";
}

}  // namespace tidemark
