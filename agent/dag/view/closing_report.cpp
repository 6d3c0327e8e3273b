#include <algorithm>
#include <array>
#include <numeric>

#include "base/units.h"
#include "dag/view/formats.h"

namespace tidemark {
namespace {

using ReportRow = std::array<std::string, 8>;

std::string run_heading(const DagRun& run, TextStyle style) {
  std::vector<std::string> counts;
  const auto add = [&](std::size_t count, std::string_view word) {
    if (count > 0) counts.push_back(fmt::format("{} {}", count, word));
  };
  add(run.dispatcher.count(TaskState::succeeded), "succeeded");
  add(run.dispatcher.count(TaskState::failed), "failed");
  add(run.dispatcher.count(TaskState::cancelled), "cancelled");
  add(run.dispatcher.count(TaskState::skipped), "skipped");
  const auto resumed = std::ranges::count_if(run.tasks, &TaskRun::resumed);
  return fmt::format("{}  {}  {}  {}{}\n", paint(style, Ink::bold, run.workload.config.job.name),
                     paint(style, run.state() == "success" ? Ink::green : Ink::red, run.state()),
                     format_duration(run.elapsed()), join(counts, ", "),
                     resumed > 0 ? fmt::format(" ({} in an earlier run)", resumed) : "");
}

std::string describe_path(const DagRun& run) {
  constexpr std::size_t kNamedAtEachEnd = 6;
  std::vector<std::string> ids;
  Seconds length{};
  for (const TaskIndex task : run.critical_path()) {
    ids.push_back(run.config(task).id);
    length += run.tasks[task].last->duration;
  }
  if (ids.size() > 3 * kNamedAtEachEnd) {
    ids[kNamedAtEachEnd] = fmt::format("({} more)", ids.size() - 2 * kNamedAtEachEnd);
    ids.erase(ids.begin() + kNamedAtEachEnd + 1, ids.end() - kNamedAtEachEnd);
  }
  return ids.empty() ? "none" : fmt::format("{}: {}", format_duration(length), join(ids, " → "));
}

std::string describe_peaks(const DagRun& run) {
  std::vector<std::string> parts;
  for (const auto& [resource, peak] : run.timeline.peak())
    parts.push_back(run.on_cluster ? fmt::format("{} {}", resource, peak)
                                   : fmt::format("{} {} of {}", resource, peak,
                                                 amount_of(run.workload.config.pool, resource)));
  return join(parts, ", ");
}

std::string asked_memory(const DagRun& run, TaskIndex task) {
  const MemoryFrom from = run.tasks[task].memory_from;
  if (from == MemoryFrom::nowhere) return "-";
  const std::string size = format_size(amount_of(run.dispatcher.need(task), kMemoryMb) * kMiB);
  return from == MemoryFrom::declared ? size : fmt::format("{} {}", size, name_of(from));
}

std::string remark_on(const DagRun& run, TaskIndex task) {
  const TaskRun& progress = run.tasks[task];
  if (!progress.last) return run.why(task);
  std::vector<std::string> remarks;
  if (!progress.last->trouble.empty()) remarks.push_back(printable(progress.last->trouble));
  if (progress.resumed) remarks.emplace_back("in an earlier run");
  if (progress.attempts > 1) remarks.push_back(fmt::format("{} attempts", progress.attempts));
  const Bytes asked = amount_of(run.dispatcher.need(task), kMemoryMb) * kMiB;
  if (asked > 0 && progress.last->memory > asked) remarks.emplace_back("used more than it asked");
  return join(remarks, "; ");
}

ReportRow task_row(const DagRun& run, TaskIndex task) {
  const AttemptBrief last = run.tasks[task].last.value_or(AttemptBrief());
  const Seconds time = std::max(last.duration, Seconds(1e-6));
  const char* mark = last.exact ? "" : "~";
  return {run.config(task).id,
          std::string(run.state(task)),
          last.duration > Seconds() ? format_duration(last.duration) : "-",
          std::to_string(amount_of(run.dispatcher.need(task), kCpuSlots)),
          last.cpu ? fmt::format("{}{:.2f}", mark, *last.cpu / time) : "-",
          asked_memory(run, task),
          last.cpu ? last.memory_text().value_or("-") : "-",
          remark_on(run, task)};
}

std::vector<TaskIndex> tasks_to_list(const DagRun& run, std::size_t most) {
  std::vector<TaskIndex> tasks(run.tasks.size());
  std::iota(tasks.begin(), tasks.end(), 0);
  if (tasks.size() <= most) return tasks;
  std::ranges::stable_sort(tasks, std::greater(), [&](TaskIndex task) {
    const auto& last = run.tasks[task].last;
    return std::pair(run.dispatcher.state(task) == TaskState::failed,
                     last ? last->duration : Seconds());
  });
  tasks.resize(most);
  std::ranges::sort(tasks);
  return tasks;
}

std::string task_table(const DagRun& run, TextStyle style, std::size_t most_rows) {
  std::vector<ReportRow> rows{
      {"TASK", "STATE", "TIME", "CPUS ASKED", "USED", "MEMORY ASKED", "USED", ""}};
  for (const TaskIndex task : tasks_to_list(run, most_rows)) rows.push_back(task_row(run, task));
  std::array<std::size_t, ReportRow().size()> widths{};
  for (const ReportRow& row : rows)
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string table;
  for (const ReportRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("  {:{}}", row[i], widths[i]);
    line.erase(line.find_last_not_of(' ') + 1);
    table += (table.empty() ? paint(style, Ink::faint, line) : line) + '\n';
  }
  if (run.tasks.size() > most_rows)
    table += fmt::format("  and {} more; -o FILE lists all\n", run.tasks.size() - most_rows);
  return table;
}

}  // namespace

std::string format_closing_report(const DagRun& run, TextStyle style, std::size_t most_rows) {
  std::string text = run_heading(run, style) + task_table(run, style, most_rows);
  const auto add = [&](std::string_view label, std::string_view rest) {
    text += fmt::format("  {} {}\n", paint(style, Ink::faint, fmt::format("{:<14}", label)), rest);
  };
  add("critical path", describe_path(run));
  add("most granted", describe_peaks(run));
  if (run.peak_memory) add("most in use", "at least " + format_size(*run.peak_memory));
  if (run.dispatcher.follows_plan()) add("order", "as planned");
  for (const std::string& note : run.notes)
    text += "  " + paint(style, Ink::yellow, printable(note)) + '\n';
  return text;
}

}  // namespace tidemark
